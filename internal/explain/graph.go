package explain

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"warden/affected"
)

// WriteGraph prints each file with what it imports below it.
func WriteGraph(w io.Writer, graph *affected.ImportGraph) {
	var out page
	unresolved := map[string][]string{}
	for _, imp := range graph.Unresolved {
		unresolved[imp.From] = append(unresolved[imp.From], imp.Specifier)
	}
	for _, from := range slices.Sorted(maps.Keys(graph.Edges)) {
		out.line("%s", from)
		for _, to := range graph.Edges[from] {
			out.line("  → %s", to)
		}
		for _, specifier := range unresolved[from] {
			out.line("  ✗ %s  (unresolved)", specifier)
		}
	}
	out.writeTo(w)
}

// WriteCoverage prints each file that no flow reaches on some platform to stdout, and each platform's totals to stderr.
func WriteCoverage(stdout, stderr io.Writer, coverage *affected.Coverage) {
	var (
		files       []string
		list, total page
	)
	for _, platform := range Platforms(coverage.Platforms) {
		p := coverage.Platforms[platform]
		files = append(files, p.Unreached...)
		total.line("%s  %d of %d shipped file(s) reach no flow", platform, len(p.Unreached), p.Shipped)
		total.unresolved(p.Unresolved)
	}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		list.line("%s", file)
	}
	list.writeTo(stdout)
	total.writeTo(stderr)
}

func (p *page) unresolved(imports []affected.Unresolved) {
	for _, imp := range imports[:min(len(imports), maxListed)] {
		p.line("  unresolved: %q in %s", imp.Specifier, imp.From)
	}
	if len(imports) > maxListed {
		p.line("  unresolved: … and %d more, which --json lists; generated or alias in the config may mend them", len(imports)-maxListed)
	}
}

// Unresolved returns one warning about the selection's unresolved imports, if it has any.
func Unresolved(selection *affected.Selection) []string {
	for _, platform := range Platforms(selection.Platforms) {
		if imports := selection.Platforms[platform].Unresolved; len(imports) > 0 {
			return []string{fmt.Sprintf("%d import(s) find no file on %s, such as %q in %s; changes behind them select nothing",
				len(imports), platform, imports[0].Specifier, imports[0].From)}
		}
	}
	return nil
}
