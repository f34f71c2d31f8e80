package flows

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"warden/internal/yamlnode"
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
				doc.Name, doc.Tags = yamlnode.Scalar(yamlnode.Field(top, "name")), yamlnode.Scalars(yamlnode.Field(top, "tags"))
			}
			doc.visit(top)
		}
	}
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
	for key, value := range yamlnode.Pairs(node) {
		switch key {
		case "runFlow", "run":
			d.Subflows = append(d.Subflows, yamlnode.Scalars(value, yamlnode.Field(value, "file"))...)
		case "retry":
			d.Subflows = append(d.Subflows, yamlnode.Scalars(yamlnode.Field(value, "file"))...)
		case "runScript", "addMedia":
			d.Files = append(d.Files, yamlnode.Scalars(value, yamlnode.Field(value, "file"), yamlnode.Field(value, "files"))...)
		case "launch":
			d.addLaunch(value)
		case "env", "arguments":
			continue // their keys are the user's own
		}
		d.visit(value)
	}
}

func (d *document) addLaunch(value *yaml.Node) {
	for key := range yamlnode.Pairs(value) {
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
