// Package symbols narrows a change to the top-level declarations that differ, and finds
// which entries can reach one. It links every module's summary into one graph, in which an
// edge means "may behave differently if that does".
package symbols

import (
	"context"
	"slices"

	"warden/importgraph"
	"warden/internal/filecache"
	"warden/internal/source"
	"warden/internal/symbols/summary"
	"warden/internal/work"
)

// Change is how one file differs from its earlier versions.
type Change struct {
	// Earlier holds the file at the base, unless it is Added, and then any versions since that are not on disk.
	Earlier []*summary.Module
	Added   bool
	// Whole is set when the change cannot be narrowed. For a file that is not a script it is
	// set when the bundle breaks, so that flows which do not use the file's value fail too.
	Whole bool
}

// Summaries reads each file's summary once, through a cache. It is safe for concurrent use.
type Summaries struct {
	cache   *filecache.Cache
	modules work.Memo[string, *summary.Module]
}

// Open returns the summaries of the project at root, cached in cacheDir.
func Open(cacheDir, root string) *Summaries {
	return &Summaries{cache: filecache.Open(cacheDir, root, "symbols")}
}

// Close stores the cache.
func (s *Summaries) Close() { s.cache.Save() }

// Read returns the summary of each of files: nil for one that is not a script.
func (s *Summaries) Read(ctx context.Context, files []*importgraph.File) []*summary.Module {
	modules := make([]*summary.Module, len(files))
	work.Each(len(files), func(i int) {
		if path := files[i].Path; source.IsScript(path) && ctx.Err() == nil {
			modules[i] = s.modules.Get(path, func() *summary.Module { return s.read(path) })
		}
	})
	return modules
}

func (s *Summaries) read(path string) *summary.Module {
	facts, miss, err := s.cache.Get(path, source.MaxSize)
	if err != nil {
		return &summary.Module{Opaque: true}
	}
	if miss != nil {
		facts = summary.Of(path, miss.Text).Encode()
		s.cache.Put(miss, facts)
	}
	return summary.Decode(facts)
}

// Link builds the graph of declarations. changeOf tells which files have changed. Link adds
// to imports whatever those files used to import.
func Link(ctx context.Context, summaries *Summaries, imports *importgraph.Graph, changeOf func(path string) (Change, bool)) (*Graph, error) {
	g := &Graph{globals: map[string]node{}}
	// Resolving an earlier version's imports can add files, and one of those may have changed too.
	for len(g.files) < len(imports.Files) {
		added := slices.Clone(imports.Files[len(g.files):])
		for i, module := range summaries.Read(ctx, added) {
			f := g.addFile(added[i], module)
			if change, changed := changeOf(f.Path); changed {
				if err := f.addEarlier(ctx, imports, change); err != nil {
					return nil, err
				}
			}
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	g.findCycles()
	g.findChanges()
	for _, f := range g.files {
		f.link()
	}
	for _, target := range imports.Entries {
		for _, entry := range target.Files {
			g.files[entry.Index].start()
		}
	}
	for _, f := range g.files {
		f.linkLoad()
		f.linkChangedWriters()
	}
	g.compareLoadOrders()
	return g, nil
}
