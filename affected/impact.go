package affected

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"warden/config"
	"warden/importgraph"
	"warden/internal/glob"
	"warden/internal/source"
	"warden/internal/symbols"
	"warden/internal/work"
)

// An impact is what one change does on one platform.
type impact struct {
	reasons []planReason
	// reached is set when the change reaches a flow, even if it cannot alter what that flow does.
	reached bool
	// hidden says which flow would have been selected but for maxDepth.
	hidden string
}

type planReason struct {
	plan int
	Reason
}

func (i *impact) add(plan int, reason Reason) {
	i.reasons, i.reached = append(i.reasons, planReason{plan, reason}), true
}

// A scene is one platform's graph, made ready for tracing changes through it.
type scene struct {
	*judge
	platform  string
	reversed  *reversed
	symbols   *symbols.Graph
	origins   []origin                // by change
	fragments [][]string              // by change
	entries   [][]*importgraph.Target // by plan
	shell     []*importgraph.Target
	screens   []bool // by file: where the shell ends
	idle      []bool // by file: what no flow's way leads through
}

func (j *judge) impactsOn(ctx context.Context, platform string) ([]impact, error) {
	if impacts, known := j.impacts[platform]; known {
		return impacts, nil
	}
	graph, err := j.graph(ctx, platform)
	if err != nil {
		return nil, err
	}
	linked, err := j.linkSymbols(ctx, graph) // first, as it may add to the graph
	if err != nil {
		return nil, err
	}
	sc := &scene{
		symbols: linked,
		judge:   j, platform: platform, origins: j.origins(graph, platform, j.changes), fragments: j.changedFragments(),
		entries: make([][]*importgraph.Target, len(j.plans)), shell: targetsOf(graph, j.shell),
	}
	for i := range j.plans {
		sc.entries[i] = targetsOf(graph, j.entriesOn(platform, i))
	}
	sc.reversed, sc.screens, sc.idle = reverseGraph(graph), j.screens(platform), j.idleFrame(platform)
	impacts := make([]impact, len(j.changes.list))
	work.Each(len(impacts), func(c int) {
		if ctx.Err() == nil {
			impacts[c] = sc.impactOf(c)
		}
	})
	j.impacts[platform] = impacts
	return impacts, cmp.Or(ctx.Err(), j.addInferred(ctx, platform, impacts))
}

func targetsOf(graph *importgraph.Graph, entries []string) []*importgraph.Target {
	targets := make([]*importgraph.Target, len(entries))
	for i, entry := range entries {
		targets[i] = graph.Entries[entry]
	}
	return targets
}

// infersScreens reports whether the shell ends at the screens that inference finds.
func (s *survey) infersScreens() bool {
	return s.Suite.Shell != nil && slices.Contains(s.Suite.Shell.StopAt, config.Auto)
}

// screens marks the files that stopAt matches, but for those that are named as the shell's own entries.
func (s *survey) screens(platform string) []bool {
	if s.shell == nil {
		return nil
	}
	graph, inferred := s.graphs[platform], s.infersScreens()
	screens := make([]bool, len(graph.Files))
	for _, file := range graph.Files {
		screens[file.Index] = s.stopAt.Match(file.Path) || inferred && s.inference.apps[platform].IsScreen(file.Path)
	}
	for _, entry := range s.shell {
		if _, _, standsForRoutes := source.SplitAppEntry(entry); !standsForRoutes {
			for _, file := range graph.Entries[entry].Files {
				screens[file.Index] = false
			}
		}
	}
	return screens
}

func (sc *scene) impactOf(c int) (impact impact) {
	change := sc.changes.list[c]
	var everyFlow []Reason
	if rule := slices.IndexFunc(sc.runAll, func(rule runAllRule) bool { return rule.appliesTo(sc.platform) && change.within(rule.files) }); rule >= 0 {
		everyFlow = append(everyFlow, Reason{Kind: "runAll", File: change.name, Detail: sc.runAll[rule].detail})
	}
	if sc.shell != nil {
		if w := sc.follow(c, sc.screens).from(sc.shell); w != nil {
			if impact.reached = true; w.matters() {
				everyFlow = append(everyFlow, w.reason("shell"))
			}
		}
	}
	ways, callers := sc.follow(c, sc.idle), sc.including(sc.fragments[c])
	for i, p := range sc.plans {
		if !p.runsOn(sc.platform) {
			continue
		}
		for _, reason := range everyFlow {
			impact.add(i, reason)
		}
		if change.within(p.paths) {
			impact.add(i, Reason{Kind: "paths", File: change.name})
		}
		switch w := ways.from(sc.entries[i]); {
		case w == nil:
		case w.depth > p.maxDepth():
			impact.hidden = cmp.Or(impact.hidden, fmt.Sprintf("only maxDepth hides it: %d imports from an entry of %s, whose limit is %d", w.depth, p.ID, p.maxDepth()))
		case w.matters():
			impact.add(i, w.reason("import"))
		default:
			impact.reached = true
		}
		if _, calls := callers[p.Path]; calls {
			impact.add(i, sc.includeReason(p, change, callers))
		}
	}
	return impact
}

// chainTo spells files as they are shown, ending with the change unless it is a folder that holds the last of them.
func (j *judge) chainTo(change *change, files []string) []string {
	for i, file := range files {
		files[i] = j.rel(file)
	}
	if len(files) == 0 || !glob.Within(glob.Normal(change.name), glob.Normal(files[len(files)-1])) {
		files = append(files, change.name)
	}
	return files
}

// changedFragments returns, for each change, the flows and included files that it is or holds.
func (j *judge) changedFragments() [][]string {
	files := make([][]string, len(j.changes.list))
	note := func(path string) { j.changes.covering(path, func(c int) { files[c] = append(files[c], path) }) }
	for _, p := range j.plans {
		note(p.Path)
	}
	for path := range j.includers {
		note(path)
	}
	for _, list := range files {
		slices.Sort(list)
	}
	return files
}

func (j *judge) includeReason(p *plan, change *change, next map[string]string) Reason {
	if next[p.Path] == "" {
		return Reason{Kind: "flow", File: change.name}
	}
	var files []string
	for at := p.Path; at != ""; at = next[at] {
		files = append(files, at)
	}
	return Reason{Kind: "fragment", File: change.name, Chain: j.chainTo(change, files)}
}
