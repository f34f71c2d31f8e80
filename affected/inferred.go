package affected

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"warden/internal/git"
	"warden/internal/infer"
	"warden/internal/source"
	"warden/internal/text"
)

// A guard adds the reasons that keep an inferred map from costing coverage on one platform.
type guard struct {
	*judge
	platform string
	app      *infer.App
	impacts  []impact
	// inferred lists the plans that rely on inferred entries.
	inferred []int
}

func (j *judge) addInferred(ctx context.Context, platform string, impacts []impact) error {
	if j.inference == nil || len(impacts) == 0 {
		return nil
	}
	defer j.inference.reader.Save()
	g := &guard{judge: j, platform: platform, app: j.inference.apps[platform], impacts: impacts}
	for i := range j.plans {
		if guess := j.guessOn(platform, i); guess.Result != nil && (guess.doubt == "" || j.plans[i].standsAlone()) {
			g.inferred = append(g.inferred, i)
		}
	}
	g.markInferredEntries()
	shipped := g.shippedChanges()
	texts, unknown := g.earlierTexts(ctx, shipped)
	past, err := g.app.Past(ctx, texts)
	if err != nil {
		return err
	}
	for _, plan := range g.inferred {
		g.addLosses(plan, past, unknown)
	}
	g.addUnowned(shipped)
	return nil
}

// add leaves the change unreached, so that the gap in the map is still reported.
func (g *guard) add(c, plan int, detail string) {
	g.impacts[c].reasons = append(g.impacts[c].reasons, planReason{plan, Reason{Kind: "inferred", File: g.changes.list[c].name, Detail: detail}})
}

// markInferredEntries says so in each reason whose chain starts from an entry that nobody wrote.
func (g *guard) markInferredEntries() {
	for _, impact := range g.impacts {
		for i := range impact.reasons {
			r := &impact.reasons[i]
			if r.Kind != "import" || r.Detail != "" || g.guessOn(g.platform, r.plan).entries == nil {
				continue
			}
			entry := g.abs(r.Chain[0])
			if !slices.Contains(g.guessOn(g.platform, r.plan).entries, entry) || slices.Contains(g.plans[r.plan].entries, entry) {
				continue
			}
			if r.Detail = "from an inferred entry"; len(r.Chain) == 1 {
				r.Detail = "an inferred entry"
			}
		}
	}
}

// shippedChanges marks the changes that are, were or steer a part of the app.
func (g *guard) shippedChanges() []bool {
	shipped := make([]bool, len(g.impacts))
	for c, origin := range g.origins(g.graphs[g.platform], g.platform, g.changes) {
		change := g.changes.list[c]
		// With --files, nothing tells what used to import a script that is gone.
		mayHaveBeen := g.Files != nil && change.removed && source.IsScript(change.Path) && !infer.IsTest(change.Path) && g.includers[change.Path] == nil
		shipped[c] = (len(origin.files)+len(origin.targets) > 0 || mayHaveBeen && !namedForAnother(change.Path, g.platform)) && !g.app.Skip(change.Path)
	}
	return shipped
}

// earlierTexts returns the base's text of the shipped changes, and the changes for which there is none to be had.
func (g *guard) earlierTexts(ctx context.Context, shipped []bool) (texts map[string][]byte, unknown []int) {
	var objects []git.Object
	for c, change := range g.changes.list {
		if shipped[c] && infer.Matters(change.Path) {
			objects = append(objects, change.Before...)
		}
	}
	contents := g.inference.earlier
	objects = slices.DeleteFunc(objects, func(object git.Object) bool { return contents[object] != "" })
	maps.Copy(contents, git.Read(ctx, objects))
	texts = map[string][]byte{}
	for c, change := range g.changes.list {
		if !shipped[c] || !change.Folder && !infer.Matters(change.Path) {
			continue
		}
		known := g.Files == nil && !change.Folder && len(change.Before) <= 1
		if len(change.Before) > 0 {
			content, readable := contents[change.Before[0]]
			if known = known && readable && len(content) <= source.MaxSize; known {
				texts[change.Path] = text.Decode([]byte(content))
			}
		}
		if !known {
			unknown = append(unknown, c)
		}
	}
	return texts, unknown
}

// addLosses selects a flow for each change that took away, or may have, an id or a route that it uses.
func (g *guard) addLosses(plan int, past *infer.Past, unknown []int) {
	result, details := g.guessOn(g.platform, plan).Result, map[string]string{}
	if id, missing := result.Missing(); missing && !g.foreseen {
		for _, c := range unknown {
			details[g.changes.list[c].Path] = fmt.Sprintf("the flow's id %q matches nothing, and this file may have had it", id)
		}
	}
	for _, loss := range past.Losses(result) {
		details[loss.File] = loss.Detail
	}
	for c, change := range g.changes.list {
		if change.removed {
			if link, opened := g.app.Opened(result, change.Path); opened {
				details[change.Path] = fmt.Sprintf("the route of the flow's link %q was deleted or moved", link)
			}
		}
		if detail := details[change.Path]; detail != "" {
			g.add(c, plan, detail)
		}
	}
}

// addUnowned selects every inferred flow for a change that the map gives to none, or that lies above them all.
func (g *guard) addUnowned(shipped []bool) {
	var imported map[string]bool
	for c, change := range g.changes.list {
		reached := g.impacts[c].reached
		// At symbol precision shared state alone can lead to a flow, which says nothing of the others.
		if reached && g.bySymbol() && g.app.Has(change.Path) {
			if imported == nil {
				imported = g.reached(g.platform)
			}
			reached = imported[change.Path] || g.matchesARule(change.Path, g.platform)
		}
		detail := "it ships, and no flow reaches it"
		if inFrame := g.app.InFrame(change.Path); !shipped[c] || reached && !inFrame {
			continue
		} else if inFrame {
			detail = "it is the app's root or a navigator, above the flow's screens"
		}
		selected := map[int]bool{}
		for _, r := range g.impacts[c].reasons {
			selected[r.plan] = true
		}
		for _, plan := range g.inferred {
			if !selected[plan] && g.guessOn(g.platform, plan).Findings != nil {
				g.add(c, plan, detail)
			}
		}
	}
}
