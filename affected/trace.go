package affected

import (
	"warden/importgraph"
)

// reversed is a graph with its edges turned round: selection starts at a changed file, so
// that its cost does not grow with the number of flows.
type reversed struct {
	*importgraph.Graph
	answers   [][]int32 // by file, the targets that it is among the Files of
	importers [][]int32 // by target, the files that ask for it
}

func reverseGraph(graph *importgraph.Graph) *reversed {
	r := &reversed{Graph: graph, answers: make([][]int32, len(graph.Files)), importers: make([][]int32, len(graph.Targets))}
	for _, target := range graph.Targets {
		for _, file := range target.Files {
			r.answers[file.Index] = append(r.answers[file.Index], int32(target.Index))
		}
	}
	for _, file := range graph.Files {
		for _, imp := range file.Imports {
			r.importers[imp.Index] = append(r.importers[imp.Index], int32(file.Index))
		}
	}
	return r
}

// A trail holds the shortest way from each import to one change.
type trail struct {
	*reversed
	origin origin
	// hops is, by target, 1 more than the number of imports from it to the change; 0 where there is no way.
	hops []int32
	// The next step: from a target to one of its files, and from a file to one of its targets; -1 at the end.
	toFile, toTarget []int32
}

// trace searches breadth first from the origin towards the entries, without entering a file
// that is closed. closed is indexed by file, or nil. It returns nil for a change outside the graph.
func (r *reversed) trace(from origin, closed []bool) *trail {
	if len(from.files)+len(from.targets) == 0 {
		return nil
	}
	t := &trail{
		reversed: r, origin: from,
		hops: make([]int32, len(r.Targets)), toFile: make([]int32, len(r.Targets)), toTarget: make([]int32, len(r.Files)),
	}
	seen := make([]bool, len(r.Files))
	copy(seen, closed)
	var queue []int32
	reach := func(target, file, hops int32) {
		if t.hops[target] == 0 {
			t.hops[target], t.toFile[target], queue = hops, file, append(queue, target)
		}
	}
	enter := func(file, target, hops int32) {
		if !seen[file] {
			seen[file], t.toTarget[file] = true, target
			for _, answered := range r.answers[file] {
				reach(answered, file, hops)
			}
		}
	}
	for _, file := range from.files {
		enter(file, -1, 1)
	}
	for _, target := range from.targets {
		reach(target, -1, 1)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, importer := range r.importers[queue[0]] {
			enter(importer, queue[0], t.hops[queue[0]]+1)
		}
	}
	return t
}

// nearest returns the entry with the fewest imports between it and the change, and their number.
func (t *trail) nearest(entries []*importgraph.Target) (entry *importgraph.Target, depth int) {
	for _, candidate := range entries {
		if hops := int(t.hops[candidate.Index]); hops > 0 && (entry == nil || hops-1 < depth) {
			entry, depth = candidate, hops-1
		}
	}
	return entry, depth
}

// chain returns the files from an entry to the change, and the detail of a change that is not itself imported.
func (t *trail) chain(entry *importgraph.Target) (files []string, detail string) {
	for target := int32(entry.Index); target >= 0; {
		file := t.toFile[target]
		if file < 0 {
			return files, t.origin.details[target]
		}
		files, target = append(files, t.Files[file].Path), t.toTarget[file]
	}
	return files, ""
}
