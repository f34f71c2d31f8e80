package affected

import (
	"bytes"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"warden/importgraph"
	"warden/internal/git"
	"warden/internal/glob"
	"warden/internal/source"
	"warden/internal/symbols"
	"warden/internal/symbols/summary"
	"warden/internal/text"
	"warden/internal/work"
)

// bySymbol reports whether changes are narrowed to declarations. --files gives no earlier version to compare with.
func (q *query) bySymbol() bool { return q.Precision == "symbol" && q.Files == nil }

// readEarlier gives each change its earlier versions.
func (s *changeSet) readEarlier(ctx context.Context) {
	var objects []git.Object
	for _, c := range s.list {
		if source.IsScript(c.Path) || filepath.Ext(c.Path) == ".json" {
			objects = append(append(objects, c.Before...), c.Since...)
		}
	}
	contents := git.Read(ctx, objects)
	work.Each(len(s.list), func(i int) { s.list[i].readEarlier(contents) })
}

func (c *change) readEarlier(contents map[git.Object]string) {
	c.symbols = symbols.Change{Added: len(c.Before) == 0, Whole: c.Folder}
	isJSON := filepath.Ext(c.Path) == ".json"
	if !isJSON && !source.IsScript(c.Path) {
		return
	}
	var now []byte
	if isJSON {
		data, _ := text.ReadFile(c.Path, source.MaxSize)
		now = compactJSON(data)
		c.symbols.Whole, c.sameValue = now == nil, now != nil && !c.symbols.Added
	}
	for _, object := range slices.Concat(c.Before, c.Since) {
		content, readable := contents[object]
		switch data := text.Decode([]byte(content)); {
		case isJSON:
			c.sameValue = c.sameValue && bytes.Equal(compactJSON(data), now)
		case readable && len(data) <= source.MaxSize:
			c.symbols.Earlier = append(c.symbols.Earlier, summary.Of(c.Path, data))
		default:
			c.symbols.Whole = true
		}
	}
}

// compactJSON returns data without its layout, or nil if it is not JSON.
func compactJSON(data []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, data) != nil {
		return nil
	}
	return compact.Bytes()
}

// linkSymbols returns the graph of declarations, or nil when no change would be narrowed by it.
func (j *judge) linkSymbols(ctx context.Context, graph *importgraph.Graph) (*symbols.Graph, error) {
	changeOf := func(path string) (symbols.Change, bool) {
		if i, ok := j.changes.byPath[glob.Normal(path)]; ok {
			return j.changes.list[i].symbols, !j.changes.list[i].sameValue
		}
		inFolder := false
		j.changes.covering(path, func(int) { inFolder = true })
		return symbols.Change{Whole: true}, inFolder
	}
	if j.summaries == nil || !slices.ContainsFunc(graph.Files, func(file *importgraph.File) bool {
		_, changed := j.changes.byPath[glob.Normal(file.Path)]
		return changed
	}) {
		return nil, nil
	}
	return symbols.Link(ctx, j.summaries, graph, changeOf)
}
