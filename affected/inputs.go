package affected

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"warden/importgraph"
	"warden/internal/git"
	"warden/internal/glob"
	"warden/internal/tree"
)

// Inputs is what the results of a suite's flows depend on, on one platform: every file whose change
// could select them, at file precision and with no limit of depth. Paths are absolute, and need not exist.
type Inputs struct {
	// Shared holds the files of runAll and of the shell.
	Shared []string
	// Flows holds each flow's own files, by id.
	Flows map[string][]string
	// Unbounded says, by id, why a flow may depend on files that are not listed.
	Unbounded map[string]string
	// Resolved says, by file, where its imports lead.
	Resolved map[string]string
	// Includes is flows.Set.Includes.
	Includes map[string][]string
}

// FindInputs returns the inputs of the flows called ids, on the first of opts.Platforms.
func FindInputs(ctx context.Context, opts Options, ids []string) (*Inputs, error) {
	opts.Precision = "file"
	s, err := newQuery(opts).survey(ctx, past{})
	defer s.close()
	if err != nil {
		return nil, err
	}
	l := &lister{survey: s, platform: s.Platforms[0], graph: s.graphs[s.Platforms[0]], beside: map[*importgraph.Target][]string{}, natives: map[string][]string{}}
	if s.inRepo {
		if l.gitIgnored, err = git.Repo(s.root).Ignored(ctx); err != nil {
			return nil, err
		}
	}
	l.ignore, l.lost = glob.Paths(s.Config.Dir, s.Suite.Ignore...), l.lostImports()
	inputs := &Inputs{Shared: l.shared(), Flows: map[string][]string{}, Unbounded: map[string]string{}, Resolved: l.resolved(), Includes: s.set.Includes}
	for i, p := range s.plans {
		if !p.runsOn(l.platform) || !slices.Contains(ids, p.ID) {
			continue
		}
		inputs.Flows[p.ID] = l.own(i)
		if why := cmp.Or(l.unbounded(i), l.firstLost(inputs.Shared), l.firstLost(inputs.Flows[p.ID])); why != "" {
			inputs.Unbounded[p.ID] = why
		}
	}
	return inputs, ctx.Err()
}

// A lister walks the graph forwards, through the same links that origins and trace follow backwards.
type lister struct {
	*survey
	platform   string
	graph      *importgraph.Graph
	ignore     glob.Set
	gitIgnored map[string]bool
	lost       map[string]string // by file, an import that could not be followed
	// beside, natives and frame remember the results of besideTarget, nativeFiles and unowned.
	beside  map[*importgraph.Target][]string
	natives map[string][]string
	frame   []string
}

func (l *lister) shared() []string {
	files := append(l.reach(targetsOf(l.graph, l.shell), l.screens(l.platform)), l.Config.Files...)
	for _, rule := range l.runAll {
		if rule.appliesTo(l.platform) {
			files = append(files, l.matching(rule.files, rule.native)...)
		}
	}
	return sortedSet(files)
}

func (l *lister) own(plan int) []string {
	p := l.plans[plan]
	files := append(l.reach(targetsOf(l.graph, l.entriesOn(l.platform, plan)), nil), l.matching(p.paths, false)...)
	included := map[string]bool{p.Path: true}
	for todo := []string{p.Path}; len(todo) > 0; todo = todo[1:] {
		for _, path := range l.set.Includes[todo[0]] {
			if !included[path] {
				included[path], todo = true, append(todo, path)
			}
		}
	}
	if l.guessOn(l.platform, plan).Result != nil {
		files = append(files, l.unowned()...)
	}
	return sortedSet(slices.AppendSeq(files, maps.Keys(included)))
}

func (l *lister) unbounded(plan int) string {
	p := l.plans[plan]
	_, unmapped := l.unmapped(l.platform, plan)
	switch {
	case p.always:
		return "it is in always"
	case unmapped, !p.mapped && l.guessOn(l.platform, plan).Result == nil:
		return "it is unmapped"
	}
	return ""
}

// lostImports leaves out relative imports: their file is missing, and will be seen when it comes.
func (l *lister) lostImports() map[string]string {
	lost := map[string]string{}
	for _, u := range l.unresolved(l.graph) {
		if !strings.HasPrefix(u.Specifier, ".") {
			lost[l.abs(u.From)] = fmt.Sprintf("the import %q in %s cannot be followed", u.Specifier, u.From)
		}
	}
	return lost
}

func (l *lister) firstLost(files []string) string {
	if i := slices.IndexFunc(files, func(file string) bool { return l.lost[file] != "" }); i >= 0 {
		return l.lost[files[i]]
	}
	return ""
}

// reach returns what the targets lead to, without entering a file that is closed.
func (l *lister) reach(todo []*importgraph.Target, closed []bool) (files []string) {
	entered, seen := make([]bool, len(l.graph.Files)), make([]bool, len(l.graph.Targets))
	copy(entered, closed)
	for ; len(todo) > 0; todo = todo[1:] {
		if seen[todo[0].Index] {
			continue
		}
		seen[todo[0].Index], files = true, append(files, l.besideTarget(todo[0])...)
		for _, file := range todo[0].Files {
			if !entered[file.Index] {
				entered[file.Index], files = true, append(files, file.Path)
				for _, imp := range file.Imports {
					todo = append(todo, imp.Target)
				}
			}
		}
	}
	return files
}

// unowned returns the app's root and navigators, and what ships that no flow reaches. They count for every inferred flow.
func (l *lister) unowned() []string {
	if l.frame == nil {
		reached, owned := l.reached(l.platform), make([]bool, len(l.graph.Files))
		for i, file := range l.graph.Files {
			app := l.inference.apps[l.platform]
			owned[i] = reached[file.Path] && !app.InFrame(file.Path) || app.Skip(file.Path)
		}
		var targets []*importgraph.Target
		for _, target := range l.graph.Targets {
			if slices.ContainsFunc(target.Files, func(file *importgraph.File) bool { return !owned[file.Index] }) {
				targets = append(targets, target)
			}
		}
		l.frame = append([]string{}, l.reach(targets, owned)...)
	}
	return l.frame
}

// besideTarget returns the files that bear on an import without answering it.
func (l *lister) besideTarget(target *importgraph.Target) []string {
	if files, known := l.beside[target]; known {
		return files
	}
	files := slices.Clone(target.Rules)
	for _, folder := range target.Folders {
		files = append(files, l.matching(glob.Paths(folder, "./"), false)...)
	}
	for output := range l.Suite.Generated {
		if leadsInto(target, glob.Paths(l.Config.Dir, output)) {
			files = append(files, l.matching(l.generatorSources(output), false)...)
		}
	}
	for _, file := range target.Files {
		files = append(files, l.nativeFiles(filepath.Dir(file.Path))...)
	}
	l.beside[target] = sortedSet(files)
	return l.beside[target]
}

// nativeFiles returns the native code of the packages that hold dir.
func (l *lister) nativeFiles(dir string) []string {
	if files, known := l.natives[dir]; known {
		return files
	}
	var files []string
	for _, folder := range l.tree.Up(dir) {
		if l.platform == "web" || !l.tree.Dir(folder).Has(l.platform) || slices.Contains(l.apps, folder) {
			continue
		}
		if module, _ := l.nativeModule(filepath.Join(folder, l.platform, "file")); module == folder {
			files = append(files, l.matching(glob.Paths(folder, l.platform+"/"), true)...)
		}
	}
	l.natives[dir] = files
	return files
}

// matching lists the files of set that ignore leaves. A file that git ignores counts, as .env.local must. A folder
// that git ignores holds build output, and counts only when set names it. In native code neither does.
func (l *lister) matching(set glob.Set, native bool) (files []string) {
	for _, base := range set.Bases() {
		if glob.Within(base, l.root) && l.inRepo {
			base = l.root
		} else if base == "/" {
			base = l.Config.Dir
		}
		visit := func(path string, entry tree.Entry) bool {
			if l.gitIgnored[path] && (native || entry.IsFolder() && path != base) || filepath.Base(path) == ".warden" {
				return false
			}
			if entry.IsFile() && set.Match(path) && !l.ignore.Match(path) {
				files = append(files, path)
			}
			return entry.IsFolder() && set.MatchBelow(path)
		}
		if visit(base, l.tree.Stat(base)) {
			l.tree.Walk(base, visit)
		}
	}
	return files
}

func (l *lister) resolved() map[string]string {
	resolved := make(map[string]string, len(l.graph.Files))
	for _, file := range l.graph.Files {
		var words []string
		for _, imp := range file.Imports {
			words = append(words, imp.Specifier)
			for _, answer := range imp.Files {
				words = append(words, l.rel(answer.Path))
			}
		}
		resolved[file.Path] = strings.Join(words, "\x00")
	}
	return resolved
}

func sortedSet(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
