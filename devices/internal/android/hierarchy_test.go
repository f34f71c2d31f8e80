package android

import (
	"strings"
	"testing"
)

func TestADumpThatFailedIsAnError(t *testing.T) {
	for out, want := range map[string]string{
		"ERROR: could not get idle state.\n":                 "could not get idle state",
		`<hierarchy rotation="0"><node bounds="[0,0][1,1]">`: "printed no hierarchy",
		`<hierarchy><node></hierarchy>`:                      "reading uiautomator's dump",
	} {
		if _, err := parseHierarchy([]byte(out)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", out, err, want)
		}
	}
}

func FuzzParseHierarchy(f *testing.F) {
	f.Add(`<hierarchy><node class="a" bounds="[0,0][9,9]"><node text="b" checked="true"/></node></hierarchy>`)
	f.Fuzz(func(t *testing.T, out string) {
		dom, _ := parseHierarchy([]byte(out))
		for i, node := range dom.Nodes {
			if node.Parent < -1 || node.Parent >= i {
				t.Fatalf("node %d has the parent %d", i, node.Parent)
			}
		}
	})
}
