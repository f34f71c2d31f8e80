package flows

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// document is what a Maestro or Argent file says about itself and other files.
type document struct {
	Name string   `json:",omitempty"`
	Tags []string `json:",omitempty"`
	// Subflows and Files are as written: the flows that it runs, and its scripts and media.
	Subflows []string `json:",omitempty"`
	Files    []string `json:",omitempty"`
	// Launches holds the platforms of its launch map.
	Launches []string `json:",omitempty"`
	Problem  string   `json:",omitempty"`
}

func parseDocument(data []byte) *document {
	doc := &document{}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for first := true; ; first = false {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return doc
		} else if err != nil {
			doc.Problem = "not valid YAML (" + strings.TrimPrefix(err.Error(), "yaml: ") + ")"
			doc.salvage(data)
			return doc
		}
		for _, top := range root.Content {
			if first {
				doc.Name, doc.Tags = scalar(field(top, "name")), scalars(field(top, "tags"))
			}
			doc.visit(top)
		}
	}
}

func follow(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func pairs(node *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		node = follow(node)
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i].Value, node.Content[i+1]) {
				return
			}
		}
	}
}

// field returns the value of a mapping's key, which may come from a mapping merged in with <<.
func field(node *yaml.Node, name string) *yaml.Node {
	var merged *yaml.Node
	for key, value := range pairs(node) {
		if key == name {
			return value
		}
		if key == "<<" {
			merged = value
		}
	}
	for key, value := range pairs(merged) {
		if key == name {
			return value
		}
	}
	return nil
}

func scalar(node *yaml.Node) string {
	if node = follow(node); node == nil || node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return node.Value
}

// scalars reads a list of strings, or one string.
func scalars(nodes ...*yaml.Node) (values []string) {
	for _, node := range nodes {
		items := []*yaml.Node{node}
		if node = follow(node); node != nil && node.Kind == yaml.SequenceNode {
			items = node.Content
		}
		for _, item := range items {
			if value := scalar(item); value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

// visit looks for commands at any depth, so that hooks and the nesting of later Maestro
// releases need no list. It does not enter aliases: their anchors are visited where they stand.
func (d *document) visit(node *yaml.Node) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			d.visit(item)
		}
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	for key, value := range pairs(node) {
		switch key {
		case "runFlow", "run":
			d.Subflows = append(d.Subflows, scalars(value, field(value, "file"))...)
		case "retry":
			d.Subflows = append(d.Subflows, scalars(field(value, "file"))...)
		case "runScript", "addMedia":
			d.Files = append(d.Files, scalars(value, field(value, "file"), field(value, "files"))...)
		case "launch":
			d.addLaunch(value)
		case "env", "arguments":
			continue // their keys are the user's own
		}
		d.visit(value)
	}
}

func (d *document) addLaunch(value *yaml.Node) {
	for key := range pairs(value) {
		for _, platform := range []string{"ios", "android", "web"} {
			if (key == platform || key == "native" && platform != "web") && !slices.Contains(d.Launches, platform) {
				d.Launches = append(d.Launches, platform)
			}
		}
	}
}

// reference matches what could name a file: the value of a key that takes one, or a plain list item.
var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)\b(runFlow|runScript|run|file):[ \t]*["']?([^"'#,{}\r\n]+)|^[ \t]*-[ \t]*["']?([^"'#:\r\n]+)["' \t\r]*$`)
})

// salvage takes the references of a file that does not parse from its lines.
func (d *document) salvage(data []byte) {
	for _, match := range reference().FindAllSubmatch(data, -1) {
		name := strings.TrimSpace(string(match[2]) + string(match[3]))
		if isYAML(name) || string(match[1]) == "run" && name != "" {
			d.Subflows = append(d.Subflows, name)
		} else if strings.Contains(name, ".") {
			d.Files = append(d.Files, name)
		}
	}
}
