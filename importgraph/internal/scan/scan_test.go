package scan

import (
	"slices"
	"strings"
	"testing"
)

func specifiers(imports []Import) string {
	var names []string
	for _, imp := range imports {
		names = append(names, imp.Specifier)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

var lexed = map[string]string{
	`import a, { b as c, type D } from "a"; import * as e from 'b'; import "c"`:                                                    "a b c",
	"export * from 'a'; export * as n from 'b'; export {\n x, // y\n} from 'c'":                                                    "a b c",
	"import(/* chunk */ `a`); [...require('b')]; x.require('no'); myrequire('no')":                                                 "a b",
	`import type A from "no"; import typeof * as B from "no"; import { type C, typeof D, } from "no"; export type { E } from "no"`: "",
	`import type from "a"; import { type } from "b"; import { type as t } from "c"; import type, { x } from "d"`:                   "a b c d",
	"// import 'no'\n/* require('no') */ f('import x from \"no\"'); import 'a'":                                                    "a",
	`<T>Don't {require("a")} won't. See http://x {require("b")} or image/* {require("c")} */</T>`:                                  "a b c",
	"const g = `/* ${require('a')}`; require('b'); /* end */":                                                                      "a b",
	`const quote = /["']/; require('a'); export { x }; import "b"`:                                                                 "a b",
}

func TestLex(t *testing.T) {
	for text, want := range lexed {
		if got := specifiers(lex([]byte(text), false)); got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestOneBrokenFileDoesNotSpoilItsBatch(t *testing.T) {
	facts := Files([]Source{
		{"a.ts", []byte(`import { T } from "type"; import { v } from "value"; export const x: T = v;`)},
		{"b.ts", []byte(`const = ; import "after";`)},
		{"c.js", []byte(`require.context("./d", false, /\.ts$/i);`)},
	})
	want := [][]Import{
		{{Kind: Static, Specifier: "value"}},
		{{Kind: Static, Specifier: "after"}},
		{{Kind: Context, Specifier: "./d", Flat: true, Filter: `(?i)\.ts$`}},
	}
	for i, f := range facts {
		if got := slices.Collect(f.Imports()); !slices.Equal(got, want[i]) || f.Unparsed() != (i == 1) {
			t.Errorf("file %d: %+v, unparsed %v", i, got, f.Unparsed())
		}
	}
}

// Whatever comes before it, an import on a line of its own is found, unless a comment may be open.
func FuzzLex(f *testing.F) {
	for text := range lexed {
		f.Add(text)
	}
	f.Add(`require.context("a", true, /[/]/`)
	f.Fuzz(func(t *testing.T, text string) {
		found := slices.Collect(pack(unparsed, lex([]byte(text+"\n\nimport './last';\n"), false)).Imports())
		if !slices.Contains(found, Import{Kind: Static, Specifier: "./last"}) {
			t.Errorf("lost the import after %q", text)
		}
	})
}
