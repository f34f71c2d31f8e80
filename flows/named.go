package flows

import (
	"warden/internal/filecache"
	"warden/internal/tree"
)

// Includes returns Set.Includes for one YAML flow and its fragments, whatever suite it belongs to. Any other file has none.
func Includes(root, path string) map[string][]string {
	if !isYAML(path) {
		return nil
	}
	f := &finder{
		Options: Options{Root: root}, tree: tree.New(root, nil), cache: filecache.Open("", root, "flows"),
		set: &Set{Includes: map[string][]string{}, Files: map[string]bool{}}, documents: map[string]*document{}, runs: map[string][]string{},
	}
	f.followDocuments([]string{path})
	return f.set.Includes
}
