package symbols

import (
	"path/filepath"
	"slices"

	"warden/internal/symbols/summary"
)

// start returns the node for importing the file first and using any of it.
func (f *file) start() node {
	if f.started == none {
		f.started = f.graph.newNode(f, "")
		f.graph.depend(f.started, f.all)
		f.graph.depend(f.started, f.load)
	}
	return f.started
}

func isStylesheet(path string) bool {
	return slices.Contains([]string{".css", ".scss", ".sass"}, filepath.Ext(path))
}

// link adds the edges of the file's items and exports.
func (f *file) link() {
	g, v := f.graph, f.now
	if v == nil && (f.script || isStylesheet(f.Path)) {
		g.depend(f.load, f.all)
	}
	var seen []string
	if v != nil {
		seen = specifiers(v.Module)
	}
	for _, imp := range f.Imports {
		// An import that the summary lacks may do anything, and so may the sources of a built package.
		unseen := imp.Specifier != "" && !slices.Contains(seen, imp.Specifier)
		for i, target := range imp.Files {
			if v == nil && imp.Specifier != "" {
				g.depend(f.all, g.files[target.Index].start())
			} else if unseen || i >= imp.Certain {
				g.depend(f.load, g.files[target.Index].start())
			}
		}
	}
	if v == nil {
		return
	}
	for i, item := range v.Items {
		for _, ref := range item.Refs {
			v.linkRef(v.node(i), ref)
			if ref.Uses&summary.Write != 0 {
				g.depend(v.state(ref), v.node(i))
			}
		}
	}
	for _, export := range v.Exports {
		g.depend(f.all, f.export(export.Name, ""))
	}
	for _, specifier := range v.Stars {
		v.linkRef(f.all, summary.Ref{From: specifier, Name: summary.Namespace})
	}
}

func (v *version) linkRef(user node, ref summary.Ref) {
	g := v.file.graph
	switch ref.From {
	case summary.Local:
		if i, declared := v.byName[ref.Name]; declared {
			g.depend(user, v.node(i))
		}
	case summary.Global:
		g.depend(user, g.global(ref.Name))
	default:
		for _, target := range v.targets[ref.From] {
			if f := g.files[target.Index]; ref.Name == summary.Dynamic {
				g.depend(user, f.start())
			} else {
				g.depend(user, f.export(ref.Name, ref.Member))
			}
		}
	}
}

// state returns today's node for what a ref names, if code can change it in that way.
func (v *version) state(ref summary.Ref) node {
	if ref.From == summary.Global {
		return v.file.graph.global(ref.Name)
	}
	if ref.From == summary.Local && v.file.now != nil {
		v = v.file.now
	}
	b := v.bind(ref, 0)
	if item := b.item(); item != nil && (ref.Uses&summary.Write != 0 || item.Flags&summary.Stateful != 0) {
		return b.version.node(b.index)
	}
	return none
}

// linkChangedWriters makes state depend on the changed items that may write it, or used to:
// themselves, or by calling a setter. For items that have not changed only sure writes
// count, as nearly everything may write something.
func (f *file) linkChangedWriters() {
	for _, v := range f.versions() {
		for i, item := range v.Items {
			if !v.changed[i] {
				continue
			}
			v.linkWrites(v.node(i), item, summary.Write|summary.Touch)
			for _, ref := range item.Refs {
				if b := v.bind(ref, 0); ref.Uses&summary.Invoke != 0 && isSetter(b.item()) {
					b.version.linkWrites(v.node(i), *b.item(), summary.Write)
				}
			}
		}
	}
}

// isSetter reports whether item calls no other function by name, so that what it writes is what it is called for.
func isSetter(item *summary.Item) bool {
	return item != nil && !slices.ContainsFunc(item.Refs, func(ref summary.Ref) bool { return ref.Uses&summary.Invoke != 0 })
}

func (v *version) linkWrites(writer node, item summary.Item, writes summary.Use) {
	for _, ref := range item.Refs {
		if ref.Uses&writes != 0 {
			v.file.graph.depend(v.state(ref), writer)
		}
	}
}
