package affected

import "warden/importgraph"

// ways is how entries reach one change.
type ways struct {
	*scene
	change *change
	files  *trail // nil when the change is outside the graph
}

// follow traces change c back through the graph, without entering the closed files.
func (sc *scene) follow(c int, closed []bool) ways {
	return ways{scene: sc, change: sc.changes.list[c], files: sc.reversed.trace(sc.origins[c], closed)}
}

// A way is the shortest from some entries to a change.
type way struct {
	ways
	entry *importgraph.Target
	depth int // in imports
}

// from returns the way from the nearest of entries, or nil if none reaches the change.
func (w ways) from(entries []*importgraph.Target) *way {
	if w.files == nil {
		return nil
	}
	entry, depth := w.files.nearest(entries)
	if entry == nil {
		return nil
	}
	return &way{ways: w, entry: entry, depth: depth}
}

// matters reports whether the change can alter what the entries do.
func (w *way) matters() bool { return true }

func (w *way) reason(kind string) Reason {
	files, detail := w.files.chain(w.entry)
	if w.change.removed && detail == "" {
		detail = "deleted"
	}
	return Reason{Kind: kind, File: w.change.name, Chain: w.chainTo(w.change, files), Detail: detail}
}
