package flows

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"warden/importgraph"
	"warden/internal/tree"
	"warden/internal/work"
)

const maxFlowSize = 4 << 20

// followDocuments reads the YAML files among paths, and every one that they refer to.
func (f *finder) followDocuments(paths []string) {
	wave := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isYAML(path) })
	for len(wave) > 0 {
		documents := make([]*document, len(wave))
		work.Each(len(wave), func(i int) { documents[i] = f.readDocument(wave[i]) })
		for i, path := range wave {
			f.documents[path] = documents[i]
		}
		var next []string
		for _, path := range wave {
			next = append(next, f.addReferences(path)...)
		}
		slices.Sort(next)
		wave = slices.Compact(next)
	}
}

func (f *finder) readDocument(path string) *document {
	facts, miss, err := f.cache.Get(path, maxFlowSize)
	if err != nil {
		return &document{Problem: err.Error()}
	}
	doc := &document{}
	if miss == nil && json.Unmarshal([]byte(facts), doc) == nil {
		return doc
	}
	if miss == nil {
		return &document{Problem: "its cached form is unreadable"}
	}
	doc = parseDocument(miss.Text)
	encoded, _ := json.Marshal(doc) // it holds only strings
	f.cache.Put(miss, string(encoded))
	return doc
}

// addReferences records what the document at path refers to, and returns the subflows that are not read yet.
func (f *finder) addReferences(path string) (unread []string) {
	doc := f.documents[path]
	if doc.Problem != "" {
		f.set.Warnings = append(f.set.Warnings, fmt.Sprintf("%s: %s; the files that it includes may be incomplete", f.name(path), doc.Problem))
	}
	f.addLinks(path)
	dir := filepath.Dir(path)
	for _, file := range doc.Files {
		f.set.Includes[path] = append(f.set.Includes[path], tree.Abs(dir, file))
		f.addLinks(tree.Abs(dir, file))
	}
	for _, subflow := range doc.Subflows {
		target := tree.Abs(dir, subflow)
		if !isYAML(target) && !f.tree.Stat(target).IsFile() {
			if target += ".yaml"; !f.tree.Stat(target).IsFile() && f.tree.Stat(tree.Abs(dir, subflow)+".yml").IsFile() {
				target = tree.Abs(dir, subflow) + ".yml"
			}
		}
		f.set.Includes[path], f.runs[path] = append(f.set.Includes[path], target), append(f.runs[path], target)
		if f.documents[target] == nil && f.tree.Stat(target).Kind == tree.File {
			unread = append(unread, target)
		}
	}
	return unread
}

// addLinks makes a path that leads through symbolic links depend on them and on the real file.
func (f *finder) addLinks(path string) {
	if entry := f.tree.Stat(path); entry.Path != path {
		f.set.Includes[path] = append(append(f.set.Includes[path], entry.Path), entry.Links...)
	}
}

// followImports records the first-party imports of the test files among paths, to any depth.
func (f *finder) followImports(ctx context.Context, paths []string) error {
	tests := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return isYAML(path) || f.Web != nil && isJSON(path) })
	graph, err := f.Imports.Walk(ctx, importgraph.Node, tests)
	if err != nil {
		return err
	}
	for _, path := range tests {
		f.addLinks(path)
	}
	for _, file := range graph.Files {
		var includes []string
		for _, imp := range file.Imports {
			includes = append(includes, imp.Rules...)
			for i, target := range imp.Files {
				if includes = append(includes, target.Path); i < imp.Certain {
					f.runs[file.Path] = append(f.runs[file.Path], target.Path)
				}
			}
		}
		slices.Sort(includes)
		f.set.Includes[file.Path] = append(f.set.Includes[file.Path], slices.Compact(includes)...)
	}
	return nil
}
