// Package importgraph says what imports what in the JavaScript that an app ships on one
// platform. It knows nothing of git, flows or warden's config. All paths are absolute.
package importgraph

import (
	"context"
	"path/filepath"
	"slices"

	"warden/importgraph/internal/resolve"
	"warden/importgraph/internal/scan"
	"warden/internal/filecache"
	"warden/internal/source"
	"warden/internal/tree"
	"warden/internal/work"
)

// Node stands in for a platform when the code is not the app's but a test's or a tool's.
const Node = resolve.Node

const (
	// batchSize is how many files esbuild parses in one call. It holds all their syntax trees
	// until it returns, so this bounds memory.
	batchSize = 48
)

// Options describe a project.
type Options struct {
	// Root is the top of the repository. The search for config files ends there.
	Root string
	// Apps are the folders that may hold the app's Metro, Babel and TypeScript config.
	Apps []string
	// Tsconfig applies where a file's nearest tsconfig finds nothing.
	Tsconfig string
	// SourceExts is Metro's order of extensions, without dots. By default it is inferred from Apps.
	SourceExts []string
	// CacheDir is where facts about files are kept between runs. Nothing is kept when it is empty.
	CacheDir string
	// Removed lists files that no longer exist. Each is in the graph wherever it would answer an import.
	Removed []string
	// Before holds the earlier text of changed files, for finding what they used to import or govern.
	Before map[string]string
}

// Project reads and resolves each file once, however many graphs are asked of it. It is safe for concurrent use.
type Project struct {
	opts     Options
	tree     *tree.Tree
	resolver *resolve.Resolver
	cache    *filecache.Cache
}

// Open returns a project. It reads nothing until it is asked.
func Open(opts Options) *Project {
	t := tree.New(opts.Root, opts.Removed)
	return &Project{
		opts:  opts,
		tree:  t,
		cache: filecache.Open(opts.CacheDir, opts.Root, "imports"),
		resolver: resolve.New(resolve.Options{
			Tree: t, Apps: opts.Apps, Tsconfig: opts.Tsconfig, SourceExts: opts.SourceExts, Before: opts.Before,
		}),
	}
}

// Close stores the cache and frees the project.
func (p *Project) Close() {
	p.cache.Save()
	p.resolver.Close()
}

// Warnings names the files that could not be read so far, and what was assumed instead.
func (p *Project) Warnings() []string { return p.resolver.Warnings() }

// Graph is every first-party file that some entries reach.
type Graph struct {
	// Entries holds what each entry stands for, by the path that was given.
	Entries map[string]*Target
	// Files and Targets are each in the order of their Index.
	Files   []*File
	Targets []*Target
}

// File is a script, or a leaf such as an image or JSON.
type File struct {
	Index   int
	Path    string
	Imports []Import
	// Removed marks a file from Options.Removed.
	Removed bool
	// Unparsed marks a file whose imports were found without parsing it, as it has Flow types or a syntax error.
	Unparsed bool
}

// Import is one specifier in a file, with what it stands for.
type Import struct {
	Specifier string
	*Target
}

// Target is what an import or an entry stands for. Imports that ask the same thing share one.
// That of a third-party package has no Files.
type Target struct {
	Index int
	// Files holds what answers the import: usually one file, but an image has several scales.
	Files []*File
	// Rules holds the config files and symbolic links that steer the import.
	Rules []string
	// Missing holds the paths that were tried and not found, with no extension added.
	Missing []string
	// Folders holds folders in which any file might be the answer, where that could not be worked out.
	Folders []string
	// Unresolved marks a first-party import that nothing answers.
	Unresolved bool
	// Guessed is set when Files holds a package's sources in place of its built entry.
	Guessed bool
}

// Walk returns the graph from entries on a platform: ios, android, web or Node. An entry
// stands for its platform variants, as an import does. It fails only when ctx is done.
func (p *Project) Walk(ctx context.Context, platform string, entries []string) (*Graph, error) {
	w := &walker{
		Project:  p,
		platform: p.resolver.On(platform),
		graph:    &Graph{Entries: make(map[string]*Target, len(entries))},
		files:    map[string]*File{},
		targets:  map[*resolve.Target]*Target{},
	}
	resolved := make([]*resolve.Target, len(entries))
	work.Each(len(entries), func(i int) { resolved[i] = w.platform.Entry(entries[i]) })
	for i, entry := range entries {
		w.graph.Entries[entry] = w.target(resolved[i])
	}
	for done := 0; done < len(w.graph.Files) && ctx.Err() == nil; {
		wave := w.graph.Files[done:]
		w.expand(wave)
		done += len(wave)
	}
	return w.graph, ctx.Err()
}

// walker builds a graph breadth first. Each wave of files is read and resolved in parallel,
// and then added in order, so the graph does not depend on timing.
type walker struct {
	*Project
	platform *resolve.Platform
	graph    *Graph
	files    map[string]*File
	targets  map[*resolve.Target]*Target
}

type resolvedImport struct {
	specifier string
	target    *resolve.Target
}

func (w *walker) expand(wave []*File) {
	imports := make([][]resolvedImport, len(wave))
	size := min(batchSize, (len(wave)+3)/4) // a short wave is still spread over the cores
	work.Each((len(wave)+size-1)/size, func(batch int) {
		first := batch * size
		w.read(wave[first:min(first+size, len(wave))], imports[first:])
	})
	for i, file := range wave {
		file.Imports = make([]Import, len(imports[i]))
		for j, imp := range imports[i] {
			file.Imports[j] = Import{imp.specifier, w.target(imp.target)}
		}
	}
}

// read sets imports[i] for each files[i], parsing in one call those that the cache lacks.
func (w *walker) read(files []*File, imports [][]resolvedImport) {
	var (
		missed  []int
		misses  []*filecache.Miss
		sources []scan.Source
	)
	for i, file := range files {
		file.Removed = len(w.opts.Removed) > 0 && w.tree.Stat(file.Path).Kind == tree.RemovedFile
		if !source.IsScript(file.Path) {
			continue
		}
		imports[i] = w.formerImports(file)
		if file.Removed {
			continue
		}
		switch facts, miss, err := w.cache.Get(file.Path, source.MaxSize); {
		case err != nil:
			w.resolver.Warn(file.Path, "cannot be read (%v), so any change counts for it", err)
			imports[i] = append(imports[i], resolvedImport{target: &resolve.Target{Folders: []string{w.opts.Root}}})
		case miss != nil:
			missed, misses, sources = append(missed, i), append(misses, miss), append(sources, scan.Source{Path: file.Path, Text: miss.Text})
		default:
			imports[i] = w.resolve(imports[i], file, scan.Facts(facts))
		}
	}
	for j, facts := range scan.Files(sources) {
		w.cache.Put(misses[j], string(facts))
		i := missed[j]
		imports[i] = w.resolve(imports[i], files[i], facts)
	}
}

func (w *walker) resolve(imports []resolvedImport, file *File, facts scan.Facts) []resolvedImport {
	file.Unparsed = facts.Unparsed()
	dir := filepath.Dir(file.Path)
	imports = slices.Grow(imports, facts.Len())
	for imp := range facts.Imports() {
		imports = append(imports, resolvedImport{imp.Specifier, w.platform.Import(dir, imp)})
	}
	return imports
}

// formerImports returns the removed files that a changed file used to import, so that a
// file deleted together with its import still counts as reached.
func (w *walker) formerImports(file *File) []resolvedImport {
	before, changed := w.opts.Before[file.Path]
	if !changed || len(w.opts.Removed) == 0 {
		return nil
	}
	var removed []string
	for imp := range scan.Files([]scan.Source{{Path: file.Path, Text: []byte(before)}})[0].Imports() {
		for _, path := range w.platform.Import(filepath.Dir(file.Path), imp).Files {
			if w.tree.Stat(path).Kind == tree.RemovedFile {
				removed = append(removed, path)
			}
		}
	}
	if removed == nil {
		return nil
	}
	return []resolvedImport{{target: &resolve.Target{Files: removed}}}
}

func (w *walker) target(found *resolve.Target) *Target {
	if target := w.targets[found]; target != nil {
		return target
	}
	target := &Target{
		Index: len(w.graph.Targets), Files: make([]*File, len(found.Files)),
		Rules: found.Rules, Missing: found.Missing, Folders: found.Folders, Unresolved: found.Unresolved, Guessed: found.Guessed,
	}
	for i, path := range found.Files {
		if w.files[path] == nil {
			w.files[path] = &File{Index: len(w.graph.Files), Path: path}
			w.graph.Files = append(w.graph.Files, w.files[path])
		}
		target.Files[i] = w.files[path]
	}
	w.targets[found], w.graph.Targets = target, append(w.graph.Targets, target)
	return target
}
