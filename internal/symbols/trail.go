package symbols

import "warden/importgraph"

// Trail holds the shortest way from each declaration to what changed in some files.
type Trail struct {
	graph *Graph
	// steps is, by node, 1 more than its distance from the change; 0 where there is no way.
	steps []int32
	next  []node
}

// Trace searches back from what changed in files, without entering a file that is closed.
// closed is indexed by file, or nil. It is safe for concurrent use.
func (g *Graph) Trace(files []int32, closed []bool) *Trail {
	t := &Trail{graph: g}
	var queue []node
	reach := func(n, next node, steps int32) {
		if t.steps == nil {
			t.steps, t.next = make([]int32, len(g.nodes)), make([]node, len(g.nodes))
		}
		if t.steps[n] != 0 {
			return
		}
		if f := g.nodes[n].file; closed == nil || f == nil || !closed[f.Index] {
			t.steps[n], t.next[n], queue = steps, next, append(queue, n)
		}
	}
	for _, index := range files {
		for _, seed := range g.files[index].seeds {
			reach(seed, none, 1)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for e := g.nodes[queue[0]].users; e != 0; e = g.edges[e-1].next {
			reach(g.edges[e-1].user, queue[0], t.steps[queue[0]]+1)
		}
	}
	return t
}

// Way leads from an entry to a changed declaration.
type Way struct {
	// Files are those on the way, and Names holds the declarations that it takes in each.
	Files []string
	Names [][]string
	// LoadOrder is set when what changed is the last file's imports. Files may then skip some on the way.
	LoadOrder bool
}

// From returns the shortest way from one of entries, or nil if none can be affected.
func (t *Trail) From(entries []*importgraph.Target) *Way {
	if t.steps == nil {
		return nil
	}
	nearest := none
	for _, entry := range entries {
		for _, f := range entry.Files {
			if n := t.graph.files[f.Index].started; t.steps[n] != 0 && (nearest == none || t.steps[n] < t.steps[nearest]) {
				nearest = n
			}
		}
	}
	if nearest == none {
		return nil
	}
	w := &Way{}
	for n := nearest; n != none; n = t.next[n] {
		info := t.graph.nodes[n]
		if info.file != nil && (len(w.Files) == 0 || w.Files[len(w.Files)-1] != info.file.Path) {
			w.Files, w.Names = append(w.Files, info.file.Path), append(w.Names, []string{})
		}
		if names := &w.Names[len(w.Names)-1]; info.label != "" && (len(*names) == 0 || (*names)[len(*names)-1] != info.label) {
			*names = append(*names, info.label)
		}
		w.LoadOrder = info.label == importsLabel
	}
	return w
}
