// Package scan finds the imports that a JavaScript or TypeScript file keeps at run time.
package scan

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"

	"warden/internal/source"

	"github.com/evanw/esbuild/pkg/api"
)

// Kind is the way a file asks for a module.
type Kind byte

// The kinds of import.
const (
	Static  Kind = 'i' // import or export ... from
	Dynamic Kind = 'd' // import()
	Require Kind = 'r'
	Context Kind = 'c' // require.context; Specifier is the folder
)

// Import is one request for a module.
type Import struct {
	Kind      Kind
	Specifier string
	// Filter and Flat are require.context's regular expression, with (?i) for its i flag, and whether it skips subfolders.
	Filter string
	Flat   bool
}

// Facts is what a file imports, in the form that is cached: whether it parsed, and then
// its imports, each ended by a NUL.
type Facts string

const (
	parsed   = "+"
	unparsed = "-"
)

func pack(state string, imports []Import) Facts {
	packed := make([]string, 0, len(imports))
	for _, imp := range imports {
		s := string(imp.Kind) + imp.Specifier
		if imp.Kind == Context {
			s += "\n" + strconv.FormatBool(imp.Flat) + "\n" + imp.Filter
		}
		if imp.Specifier != "" && !strings.Contains(s, "\x00") {
			packed = append(packed, s+"\x00")
		}
	}
	slices.Sort(packed)
	return Facts(state + strings.Join(slices.Compact(packed), ""))
}

// Unparsed reports whether the imports come from the tolerant lexer, because esbuild refused the file.
func (f Facts) Unparsed() bool { return strings.HasPrefix(string(f), unparsed) }

// Len returns the number of imports.
func (f Facts) Len() int { return strings.Count(string(f), "\x00") }

// Imports yields each import once.
func (f Facts) Imports() iter.Seq[Import] {
	return func(yield func(Import) bool) {
		for s := range strings.SplitSeq(string(f[min(1, len(f)):]), "\x00") {
			if s == "" {
				return
			}
			imp := Import{Kind: Kind(s[0]), Specifier: s[1:]}
			if imp.Kind == Context {
				parts := strings.SplitN(s[1:], "\n", 3)
				imp.Specifier, imp.Flat, imp.Filter = parts[0], parts[1] == "true", parts[2]
			}
			if !yield(imp) {
				return
			}
		}
	}
}

// Source is a file's name and text.
type Source struct {
	Path string
	Text []byte
}

// Files returns the facts about each source. One call costs about a millisecond beyond the parsing.
func Files(sources []Source) []Facts {
	if len(sources) == 0 {
		return nil
	}
	b := &batch{sources: sources, imports: make([][]Import, len(sources))}
	refused := b.parse()
	facts := make([]Facts, len(sources))
	for i, file := range sources {
		switch imports := b.imports[i]; {
		case refused[i]:
			facts[i] = pack(unparsed, append(imports, lex(file.Text, false)...))
		case bytes.Contains(file.Text, []byte("require.context")) || bytes.Contains(file.Text, []byte("import {}")) || importsByName(file.Text):
			facts[i] = pack(parsed, append(imports, lex(file.Text, true)...))
		default:
			facts[i] = pack(parsed, imports)
		}
	}
	return facts
}

// batch runs only esbuild's scan phase. Each source is a module named by its index, whose
// imports are noted and marked external. One import that fails on purpose stops esbuild
// before it links, which would take three times as long as the scan.
type batch struct {
	sources []Source
	mu      sync.Mutex // guards imports
	imports [][]Import
}

const (
	namespace = "source"
	stop      = "stop"
)

func (b *batch) parse() (refused []bool) {
	refused = make([]bool, len(b.sources))
	var stub strings.Builder
	for i, file := range b.sources {
		if refused[i] = source.CheckNesting(file.Text) != nil; !refused[i] {
			fmt.Fprintf(&stub, "import \"%d\";", i)
		}
	}
	fmt.Fprintf(&stub, "import %q;", stop)
	result := api.Build(api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: stub.String()},
		AbsWorkingDir: "/",
		Bundle:        true,
		Format:        api.FormatESModule,
		Platform:      api.PlatformNeutral, // any other defines NODE_ENV, and hides the imports of one branch
		TsconfigRaw:   source.Tsconfig,
		LogLevel:      api.LogLevelSilent,
		Plugins:       []api.Plugin{{Name: "scan", Setup: b.setup}},
	})
	for _, message := range result.Errors {
		if message.Text == stop {
			continue
		}
		index := -1
		if message.Location != nil {
			index = indexOf(strings.TrimPrefix(message.Location.File, namespace+":"))
		}
		for i := range refused {
			refused[i] = refused[i] || i == index || index < 0 // an error with no place could be anyone's
		}
	}
	return refused
}

func indexOf(name string) int {
	if index, err := strconv.Atoi(name); err == nil {
		return index
	}
	return -1
}

func (b *batch) setup(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: "^"}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		switch {
		case args.Namespace == namespace:
			b.note(indexOf(args.Importer), args)
			return api.OnResolveResult{External: true}, nil
		case args.Path == stop:
			return api.OnResolveResult{Errors: []api.Message{{Text: stop}}}, nil
		}
		return api.OnResolveResult{Path: args.Path, Namespace: namespace}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: "^", Namespace: namespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		file := b.sources[indexOf(args.Path)]
		contents := string(file.Text)
		return api.OnLoadResult{Contents: &contents, Loader: source.Loader(file.Path)}, nil
	})
}

func (b *batch) note(index int, args api.OnResolveArgs) {
	imp := Import{Kind: Static, Specifier: args.Path}
	switch args.Kind {
	case api.ResolveJSDynamicImport:
		imp.Kind = Dynamic
	case api.ResolveJSRequireCall, api.ResolveJSRequireResolve:
		imp.Kind = Require
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.imports[index] = append(b.imports[index], imp)
}
