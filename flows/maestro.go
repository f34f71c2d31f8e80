package flows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"warden/internal/text"
	"warden/internal/tree"
	"warden/internal/yamlnode"
)

// maestroConfig is the config.yaml at the top of the flows folder. The zero value admits every flow.
type maestroConfig struct {
	flows, includeTags, excludeTags, flowsOrder []string
	stopOnFailure                               bool
}

func (f *finder) readMaestroConfig() (*maestroConfig, error) {
	for _, name := range []string{"config.yaml", "config.yml"} {
		entry := f.tree.Dir(f.Dir).Stat(name)
		if entry.Kind != tree.File {
			continue
		}
		var root yaml.Node
		data, err := text.ReadFile(entry.Path, maxFlowSize)
		if err == nil {
			err = yaml.Unmarshal(data, &root)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w\n  it decides which files are flows, so mend it first", f.name(entry.Path), err)
		}
		if len(root.Content) == 0 {
			break
		}
		top := root.Content[0]
		order := yamlnode.Field(top, "executionOrder")
		return &maestroConfig{
			flows:         yamlnode.Scalars(yamlnode.Field(top, "flows")),
			includeTags:   yamlnode.Scalars(yamlnode.Field(top, "includeTags")),
			excludeTags:   yamlnode.Scalars(yamlnode.Field(top, "excludeTags")),
			flowsOrder:    yamlnode.Scalars(yamlnode.Field(order, "flowsOrder")),
			stopOnFailure: strings.EqualFold(yamlnode.Scalar(yamlnode.Field(order, "continueOnFailure")), "false"),
		}, nil
	}
	return &maestroConfig{}, nil
}

// admits reports whether the file at rel, a path under the flows folder, is one that Maestro would run.
func (c *maestroConfig) admits(rel string, tags []string) bool {
	tagged := func(tag string) bool { return slices.Contains(tags, tag) }
	if len(c.includeTags) > 0 && !slices.ContainsFunc(c.includeTags, tagged) || slices.ContainsFunc(c.excludeTags, tagged) {
		return false
	}
	listed, lists := false, false
	for _, pattern := range c.flows {
		pattern, negated := strings.CutPrefix(pattern, "!")
		// In Java's globs ** crosses folders wherever it stands, as in "**.yaml".
		matches, _ := doublestar.Match(strings.ReplaceAll(strings.TrimPrefix(pattern, "./"), "**", "{*,*/**/*}"), rel)
		if negated && matches {
			return false
		}
		listed, lists = listed || matches, lists || !negated
	}
	return listed || !lists
}

func (c *maestroConfig) order(name string) int { return slices.Index(c.flowsOrder, name) + 1 }
