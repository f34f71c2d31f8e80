package glob

import (
	"path"
	"strings"
	"testing"
)

func TestPaths(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"src/*.ts", "/r/[app]/src/a.ts", true},
		{"src/*.ts", "/r/[app]/src/a/b.ts", false},
		{"src/*", "/r/[app]/src/a/b.ts", false},
		{"./src/**", "/r/[app]/src/.env", true},
		{"src", "/r/[app]/src/a/b.ts", true},
		{"src", "/r/[app]/src2/b.ts", false},
		{"*/ios/", "/r/[app]/a/ios/b/c", true},
		{"*/(a)/[id].tsx", "/r/[app]/x/(a)/[id].tsx", true},
		{"*/[id].tsx", "/r/[app]/x/d.tsx", false},
		{"{../lib,src}/*.{ts,{js,json}}", "/r/lib/a.json", true},
		{"**/*.md", "/r/README.md", true},
		{"*.md", "/r/README.md", false},
		{"caf\u00e9/**", "/r/[app]/cafe\u0301/a", true},
	} {
		if got := Paths("/r/[app]", c.pattern).Match(c.name); got != c.want {
			t.Errorf("%s on %s: %v", c.pattern, c.name, got)
		}
	}
}

func TestNamesAreNotFolders(t *testing.T) {
	if set := Names("cart", "a-*"); set.Match("cart/pay") || set.Match("a-b/c") || !set.Match("a-b") || !set.Match("cart") {
		t.Error("an id matches only as a whole")
	}
}

func TestBracesAreBounded(t *testing.T) {
	if err := Check(strings.Repeat("{a,b}", 40)); err == nil {
		t.Error("accepted 2^40 patterns")
	}
}

// A walk prunes by MatchBelow, so it must hold for every folder above a match.
func FuzzMatchBelow(f *testing.F) {
	f.Add("a/*/c/**/*.{ts,js}", "a/b/c/d/e.ts")
	f.Add("../x", "../x/y")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		set, name := Paths("/r/app", pattern), path.Join("/r/app", name)
		for dir := path.Dir(name); set.Match(name) && dir != "/"; dir = path.Dir(dir) {
			if !set.MatchBelow(dir) {
				t.Fatalf("%q matches %q, but nothing below %q", pattern, name, dir)
			}
		}
	})
}
