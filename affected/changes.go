package affected

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"warden/internal/git"
	"warden/internal/glob"
	"warden/internal/source"
	"warden/internal/symbols"
	"warden/internal/text"
	"warden/internal/tree"
)

type change struct {
	git.Change
	name    string // the path as it is shown
	removed bool
	// At symbol precision: its earlier versions, and whether it is JSON whose layout alone has changed.
	symbols   symbols.Change
	sameValue bool
}

// within reports whether the change is in the set, or for a folder, whether it may be.
func (c *change) within(set glob.Set) bool {
	return set.Match(c.Path) || c.Folder && set.MatchBelow(c.Path)
}

// changeSet is the changed files that ignore has not dropped.
type changeSet struct {
	base string
	list []*change
	past past

	byPath map[string]int
	// opaque holds the changes that stand for whatever is below them. A removed path is one,
	// as it may have been a link to a folder.
	opaque map[string]int
}

// past is what the disk no longer shows.
type past struct {
	removed []string
	before  map[string]string
}

func (p past) empty() bool { return len(p.removed)+len(p.before) == 0 }

func (q *query) findChanges(ctx context.Context) (*changeSet, error) {
	set := &changeSet{byPath: map[string]int{}, opaque: map[string]int{}}
	found, err := q.listChanges(ctx, set)
	if err != nil {
		return nil, err
	}
	ignore := glob.Paths(q.Config.Dir, q.Suite.Ignore...)
	for _, f := range found {
		c := &change{Change: f, name: q.rel(f.Path)}
		if info, err := os.Lstat(c.Path); err != nil {
			c.removed, set.past.removed = true, append(set.past.removed, c.Path)
		} else if info.IsDir() && q.Files != nil {
			c.Folder = true
		}
		if ignore.Match(c.Path) {
			continue
		}
		set.byPath[glob.Normal(c.Path)] = len(set.list)
		if c.Folder || c.removed {
			set.opaque[glob.Normal(c.Path)] = len(set.list)
		}
		set.list = append(set.list, c)
	}
	set.recall(ctx)
	if q.bySymbol() {
		set.readEarlier(ctx)
	}
	return set, ctx.Err()
}

func (q *query) listChanges(ctx context.Context, set *changeSet) (changes []git.Change, err error) {
	if q.given != nil {
		return q.given, nil
	}
	if q.Files != nil {
		return q.namedChanges()
	}
	if !q.inRepo {
		return nil, fmt.Errorf("%s is not in a git repository\n  name the changed files with --files", q.Config.Dir)
	}
	if set.base = q.Base; q.From != nil {
		return git.Repo(q.root).Between(ctx, q.From, q.To)
	}
	if set.base = cmp.Or(q.Base, q.Suite.Base); set.base == "" {
		if set.base, err = git.Repo(q.root).DefaultBase(ctx); err != nil {
			return nil, err
		}
	}
	return git.Repo(q.root).Changes(ctx, set.base)
}

func (q *query) namedChanges() ([]git.Change, error) {
	dir, err := filepath.EvalSymlinks(cmp.Or(q.Dir, q.Config.Dir))
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, list := range q.Files {
		files := []string{list}
		if _, err := os.Lstat(tree.Abs(dir, list)); err != nil || list == "" {
			files = splitFiles(list)
		}
		for _, file := range files {
			paths = append(paths, locate(file, dir, q.Config.Dir, q.root))
		}
	}
	slices.Sort(paths)
	var changes []git.Change
	for _, path := range slices.Compact(paths) {
		changes = append(changes, git.Change{Path: path})
	}
	return changes, nil
}

// splitFiles cuts a list at line breaks, and at commas outside parentheses: a route group may be named (home,search).
func splitFiles(list string) (files []string) {
	depth := 0
	separates := func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')', '/':
			depth = 0
		}
		return r == '\n' || r == ',' && depth == 0
	}
	start := 0
	for i, r := range list + "\n" {
		if separates(r) {
			if file := strings.TrimSpace(list[start:i]); file != "" {
				files = append(files, file)
			}
			start, depth = i+1, 0
		}
	}
	return files
}

// locate finds a file that a user typed, that warden printed or that git printed: each
// starts from another of dirs. A removed file is placed where its folder still is.
func locate(file string, dirs ...string) string {
	var inFolder string
	for _, dir := range dirs {
		path := tree.Abs(dir, file)
		folder, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			continue
		}
		path = filepath.Join(folder, filepath.Base(path))
		if _, err := os.Lstat(path); err == nil {
			return path
		}
		inFolder = cmp.Or(inFolder, path)
	}
	return cmp.Or(inFolder, tree.Abs(dirs[0], file))
}

// recall reads the base's text of the files whose past matters to the graph: a package.json
// may have had another name, and a script may have imported a file that is now removed.
func (s *changeSet) recall(ctx context.Context) {
	var (
		wanted  []*change
		objects []git.Object
	)
	for _, c := range s.list {
		if len(c.Before) > 0 && (filepath.Base(c.Path) == "package.json" || len(s.past.removed) > 0 && source.IsScript(c.Path)) {
			wanted, objects = append(wanted, c), append(objects, c.Before[0])
		}
	}
	contents := git.Read(ctx, objects)
	s.past.before = map[string]string{}
	for _, c := range wanted {
		if content, ok := contents[c.Before[0]]; ok {
			s.past.before[c.Path] = string(text.Decode([]byte(content)))
		}
	}
}

// covering calls found with the index of each change that is path, or a folder above it.
func (s *changeSet) covering(path string, found func(change int)) {
	path = glob.Normal(path)
	if i, ok := s.byPath[path]; ok {
		found(i)
	}
	for len(s.opaque) > 0 && path != "" {
		path = path[:max(strings.LastIndexByte(path, '/'), 0)]
		if i, ok := s.opaque[path]; ok {
			found(i)
		}
	}
}
