package affected

import (
	"context"
	"fmt"
	"slices"

	"warden/importgraph"
	"warden/internal/glob"
	"warden/internal/source"
	"warden/internal/work"
)

var allPlatforms = []string{"ios", "android", "web"}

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

// A judge works out the impact of each change on each platform, once.
type judge struct {
	*survey
	changes *changeSet
	impacts map[string][]impact
}

func (s *survey) selectChanged(ctx context.Context, changes *changeSet, selection *Selection) error {
	j := &judge{survey: s, changes: changes, impacts: map[string][]impact{}}
	selection.Base = changes.base
	for _, c := range changes.list {
		selection.Changed = append(selection.Changed, c.name)
	}
	for _, platform := range s.Platforms {
		selected, err := j.selectOn(ctx, platform)
		if err != nil {
			return err
		}
		selection.Platforms[platform] = selected
	}
	selection.Warnings = s.allWarnings()
	return nil
}

func (j *judge) selectOn(ctx context.Context, platform string) (*PlatformSelection, error) {
	impacts, err := j.impactsOn(ctx, platform)
	if err != nil {
		return nil, err
	}
	unreached, notes, err := j.gaps(ctx, platform, impacts)
	if err != nil {
		return nil, err
	}
	reasons := make([][]Reason, len(j.plans))
	for _, impact := range impacts {
		for _, r := range impact.reasons {
			reasons[r.plan] = append(reasons[r.plan], r.Reason)
		}
	}
	rank := []string{"runAll", "paths", "import", "flow", "fragment"}
	for i, p := range j.plans {
		slices.SortStableFunc(reasons[i], func(a, b Reason) int { return slices.Index(rank, a.Kind) - slices.Index(rank, b.Kind) })
		reasons[i] = append(reasons[i], j.standingReasons(p, unreached)...)
	}
	j.completeSequence(platform, reasons)
	selection := j.divide(platform, reasons)
	selection.Unreached, selection.Notes = unreached, notes
	return selection, nil
}

// standingReasons are those that do not depend on what a change reaches.
func (j *judge) standingReasons(p *plan, unreached []string) (reasons []Reason) {
	if p.always {
		reasons = append(reasons, Reason{Kind: "always"})
	}
	if !p.mapped && j.Suite.Unmapped != "skip" {
		reasons = append(reasons, Reason{Kind: "unmapped"})
	}
	if j.Suite.Unmatched == "run-all" {
		for _, file := range unreached {
			reasons = append(reasons, Reason{Kind: "unmatched", File: file})
		}
	}
	return reasons
}

// completeSequence selects all of Maestro's ordered flows when it has one of them. A flow
// needs the state that those before it leave, and a change to it can break those after it.
func (j *judge) completeSequence(platform string, reasons [][]Reason) {
	selected := ""
	for i, p := range j.plans {
		if p.Order > 0 && p.runsOn(platform) && len(reasons[i]) > 0 && selected == "" {
			selected = p.ID
		}
	}
	for i, p := range j.plans {
		if p.Order > 0 && selected != "" && len(reasons[i]) == 0 {
			reasons[i] = []Reason{{Kind: "order", Detail: "runs in one sequence with " + selected}}
		}
	}
}

func (j *judge) impactsOn(ctx context.Context, platform string) ([]impact, error) {
	if impacts, known := j.impacts[platform]; known {
		return impacts, nil
	}
	graph, err := j.graph(ctx, platform)
	if err != nil {
		return nil, err
	}
	reversed, origins, fragments := reverseGraph(graph), j.origins(graph, platform, j.changes), j.changedFragments()
	entries := make([][]*importgraph.Target, len(j.plans))
	for i, p := range j.plans {
		for _, entry := range p.entries {
			entries[i] = append(entries[i], graph.Entries[entry])
		}
	}
	impacts := make([]impact, len(j.changes.list))
	work.Each(len(impacts), func(c int) {
		change, impact := j.changes.list[c], &impacts[c]
		rule := slices.IndexFunc(j.runAll, func(rule runAllRule) bool { return rule.appliesTo(platform) && change.within(rule.files) })
		trail, callers := reversed.trace(origins[c]), j.including(fragments[c])
		for i, p := range j.plans {
			if !p.runsOn(platform) || ctx.Err() != nil {
				continue
			}
			if rule >= 0 {
				impact.add(i, Reason{Kind: "runAll", File: change.name, Detail: j.runAll[rule].detail})
			}
			if change.within(p.paths) {
				impact.add(i, Reason{Kind: "paths", File: change.name})
			}
			if trail != nil {
				j.addImport(impact, i, change, trail, entries[i])
			}
			if _, calls := callers[p.Path]; calls {
				impact.add(i, j.includeReason(p, change, callers))
			}
		}
	})
	j.impacts[platform] = impacts
	return impacts, ctx.Err()
}

func (j *judge) addImport(impact *impact, plan int, change *change, trail *trail, entries []*importgraph.Target) {
	entry, depth := trail.nearest(entries)
	if entry == nil {
		return
	}
	if p := j.plans[plan]; depth > p.maxDepth() {
		if impact.hidden == "" {
			impact.hidden = fmt.Sprintf("only maxDepth hides it: %d imports from an entry of %s, whose limit is %d", depth, p.ID, p.maxDepth())
		}
		return
	}
	files, detail := trail.chain(entry)
	if change.removed && detail == "" {
		detail = "deleted"
	}
	impact.add(plan, Reason{Kind: "import", File: change.name, Chain: j.chainTo(change, files), Detail: detail})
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

// gaps lists the changed files that no flow reaches, leaving out those of other platforms.
func (j *judge) gaps(ctx context.Context, platform string, impacts []impact) (unreached []string, notes map[string]string, err error) {
	unreached, notes = []string{}, map[string]string{}
	for c, change := range j.changes.list {
		switch {
		case impacts[c].reached || j.set.Files[change.Path]:
			continue
		case impacts[c].hidden != "":
			notes[change.name] = impacts[c].hidden
		default:
			if foreign, err := j.isForeign(ctx, platform, c); err != nil {
				return nil, nil, err
			} else if foreign {
				continue
			}
			if change.removed {
				notes[change.name] = "deleted"
			}
		}
		unreached = append(unreached, change.name)
	}
	return unreached, notes, nil
}

// isForeign reports whether a change belongs to another platform: by its name, its native
// folder, or the flows that reach it there.
func (j *judge) isForeign(ctx context.Context, platform string, c int) (bool, error) {
	path := j.changes.list[c].Path
	_, suffix, _ := source.Split(path)
	if suffix != "" && suffix != platform && (suffix != "native" || platform == "web") {
		return true, nil
	}
	if _, native := j.nativeModule(path); native != "" && native != platform {
		return true, nil
	}
	for _, other := range allPlatforms {
		impacts, err := j.impactsOn(ctx, other)
		if err != nil || impacts[c].reached {
			return err == nil, err
		}
	}
	return false, nil
}
