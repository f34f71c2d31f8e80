package affected

import (
	"context"
	"slices"
)

var allPlatforms = []string{"ios", "android", "web"}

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
	selection.Warnings, selection.Known = s.allWarnings(), s.known()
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
	rank := []string{"runAll", "paths", "import", "shell", "inferred", "flow", "fragment"}
	for i := range j.plans {
		slices.SortStableFunc(reasons[i], func(a, b Reason) int { return slices.Index(rank, a.Kind) - slices.Index(rank, b.Kind) })
		reasons[i] = append(reasons[i], j.standingReasons(platform, i, unreached)...)
	}
	j.completeSequence(platform, reasons)
	selection := j.divide(platform, reasons)
	selection.Unreached, selection.Notes, selection.Unresolved = unreached, notes, j.unresolved(j.graphs[platform])
	return selection, nil
}

// standingReasons are those that do not depend on what a change reaches.
func (j *judge) standingReasons(platform string, plan int, unreached []string) (reasons []Reason) {
	if j.plans[plan].always {
		reasons = append(reasons, Reason{Kind: "always"})
	}
	if reason, unmapped := j.unmapped(platform, plan); unmapped {
		reasons = append(reasons, reason)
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
