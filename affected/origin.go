package affected

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"warden/importgraph"
	"warden/internal/glob"
)

// An origin is where one change touches the graph.
type origin struct {
	files []int32
	// targets are the imports that the change steers or may answer, with the words for that.
	targets []int32
	details map[int32]string
}

func (o *origin) addTarget(target *importgraph.Target, detail string) {
	index := int32(target.Index)
	if o.details == nil {
		o.details = map[int32]string{}
	}
	if _, known := o.details[index]; !known {
		o.targets, o.details[index] = append(o.targets, index), detail
	}
}

// origins returns the origin of each change, indexed as changes.list is.
func (s *survey) origins(graph *importgraph.Graph, platform string, changes *changeSet) []origin {
	origins := make([]origin, len(changes.list))
	for _, file := range graph.Files {
		changes.covering(file.Path, func(c int) { origins[c].files = append(origins[c].files, int32(file.Index)) })
	}
	for _, target := range graph.Targets {
		for _, rule := range target.Rules {
			changes.covering(rule, func(c int) { origins[c].addTarget(target, "it decides what an import means") })
		}
		for _, path := range target.Missing {
			if len(changes.opaque) > 0 {
				changes.covering(path, func(c int) { origins[c].addTarget(target, "an import looks inside it") })
			}
		}
		for _, folder := range target.Folders {
			for c, change := range changes.list {
				if glob.Within(folder, change.Path) {
					origins[c].addTarget(target, "an import could not be followed, and may lead there")
				}
			}
		}
	}
	s.addNativeModules(origins, graph, platform, changes)
	s.addGenerated(origins, graph, changes)
	return origins
}

func (s *survey) addNativeModules(origins []origin, graph *importgraph.Graph, platform string, changes *changeSet) {
	modules := map[string][]int{}
	for c, change := range changes.list {
		if module, native := s.nativeModule(change.Path); native == platform && !slices.Contains(s.apps, module) {
			modules[module] = append(modules[module], c)
		}
	}
	for module, changed := range modules {
		for _, target := range graph.Targets {
			if slices.ContainsFunc(target.Files, func(file *importgraph.File) bool { return glob.Within(module, file.Path) }) {
				for _, c := range changed {
					origins[c].addTarget(target, "native code of an imported package")
				}
			}
		}
	}
}

// addGenerated makes a change to a generator's sources count for the imports of its output, built or not.
func (s *survey) addGenerated(origins []origin, graph *importgraph.Graph, changes *changeSet) {
	for _, output := range slices.Sorted(maps.Keys(s.Suite.Generated)) {
		sources, outputs := s.generatorSources(output), glob.Paths(s.Config.Dir, output)
		var targets []*importgraph.Target
		for c, change := range changes.list {
			if !change.within(sources) {
				continue
			}
			if targets == nil {
				targets = slices.DeleteFunc(slices.Clone(graph.Targets), func(target *importgraph.Target) bool { return !leadsInto(target, outputs) })
			}
			for _, target := range targets {
				origins[c].addTarget(target, output+" is generated from it")
			}
		}
	}
}

// generatorSources returns the sources of one output, and theirs where they are generated in turn.
func (s *survey) generatorSources(output string) glob.Set {
	outputs, sources := []string{output}, []string(nil)
	for i := 0; i < len(outputs); i++ {
		sources = append(sources, s.Suite.Generated[outputs[i]]...)
		for other := range s.Suite.Generated {
			if !slices.Contains(outputs, other) && glob.Paths(s.Config.Dir, sources...).Overlaps(glob.Paths(s.Config.Dir, other)) {
				outputs = append(outputs, other)
			}
		}
	}
	return glob.Paths(s.Config.Dir, sources...)
}

// leadsInto reports whether an import finds one of outputs, or would once they are built.
func leadsInto(target *importgraph.Target, outputs glob.Set) bool {
	if slices.ContainsFunc(target.Files, func(file *importgraph.File) bool { return outputs.Match(file.Path) }) {
		return true
	}
	return slices.ContainsFunc(target.Missing, func(stem string) bool {
		if !outputs.MatchBelow(filepath.Dir(stem)) {
			return false
		}
		for _, name := range []string{strings.TrimSuffix(stem, ".js"), stem + "/index"} {
			for _, ext := range []string{"", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".json"} {
				if outputs.Match(name + ext) {
					return true
				}
			}
		}
		return false
	})
}

// unresolved lists the graph's imports that lead nowhere, but for those of generated files.
func (s *survey) unresolved(graph *importgraph.Graph) (list []Unresolved) {
	generated := glob.Paths(s.Config.Dir, slices.Collect(maps.Keys(s.Suite.Generated))...)
	for _, file := range graph.Files {
		for _, imp := range file.Imports {
			if imp.Unresolved && imp.Certain == len(imp.Files) && !leadsInto(imp.Target, generated) {
				list = append(list, Unresolved{From: s.rel(file.Path), Specifier: imp.Specifier})
			}
		}
	}
	return sortUnresolved(list)
}

func sortUnresolved(list []Unresolved) []Unresolved {
	slices.SortFunc(list, func(a, b Unresolved) int {
		return cmp.Or(strings.Compare(a.From, b.From), strings.Compare(a.Specifier, b.Specifier))
	})
	return slices.Compact(list)
}
