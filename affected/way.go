package affected

import (
	"warden/importgraph"
	"warden/internal/symbols"
)

// ways is how entries reach one change.
type ways struct {
	*scene
	change *change
	files  *trail // nil when the change is outside the graph
	// declarations is nil when the change counts as a whole for whatever imports it.
	declarations *symbols.Trail
}

// follow traces change c back through the graph, without entering the closed files.
func (sc *scene) follow(c int, closed []bool) ways {
	origin := sc.origins[c]
	w := ways{scene: sc, change: sc.changes.list[c], files: sc.reversed.trace(origin, closed)}
	// A file that steers imports can make them mean anything.
	if sc.symbols != nil && len(origin.targets) == 0 {
		w.declarations = sc.symbols.Trace(origin.files, closed)
	}
	return w
}

// A way is the shortest from some entries to a change.
type way struct {
	ways
	entry *importgraph.Target // nil when only shared state leads to the change
	depth int                 // in imports
	named *symbols.Way
}

// from returns the way from the nearest of entries, or nil if none reaches the change.
func (w ways) from(entries []*importgraph.Target) *way {
	if w.files == nil {
		return nil
	}
	found := way{ways: w}
	if found.entry, found.depth = w.files.nearest(entries); w.declarations != nil {
		found.named = w.declarations.From(entries)
	}
	if found.entry == nil {
		if found.named == nil {
			return nil
		}
		found.depth = len(found.named.Files) - 1
	}
	return &found
}

// matters reports whether the change can alter what the entries do.
func (w *way) matters() bool { return w.declarations == nil || w.named != nil }

func (w *way) reason(kind string) Reason {
	reason := Reason{Kind: kind, File: w.change.name}
	switch {
	case w.named != nil && (!w.named.LoadOrder || w.entry == nil):
		reason.Chain, reason.Declarations = w.chainTo(w.change, w.named.Files), w.named.Names
	default:
		var files []string
		files, reason.Detail = w.files.chain(w.entry)
		reason.Chain = w.chainTo(w.change, files)
	}
	switch {
	case w.named != nil && w.named.LoadOrder:
		reason.Detail = "its imports change what runs on load, or the order"
	case w.change.removed && reason.Detail == "":
		reason.Detail = "deleted"
	}
	return reason
}
