package affected

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"warden/internal/glob"
)

// selectNamed selects every flow, or those that are named, whatever changed.
func (q *query) selectNamed(ctx context.Context, selection *Selection) error {
	s, err := q.open(ctx, past{})
	defer s.close()
	if err != nil {
		return err
	}
	for _, pattern := range q.Flows {
		// A name that ran nothing would pass the gate.
		plans := s.plansMatching(pattern)
		if plans == nil {
			return fmt.Errorf("no flow of the suite %s matches %q%s", q.Suite.Name, pattern, didYouMean(pattern, s.ids()))
		}
		if !slices.ContainsFunc(plans, func(p *plan) bool { return slices.ContainsFunc(q.Platforms, p.runsOn) }) {
			return fmt.Errorf("%q does not run on %s; ask for --platform %s", pattern, strings.Join(q.Platforms, " or "), plans[0].rule.Platforms[0])
		}
	}
	named := glob.Names(q.Flows...)
	reasons := make([][]Reason, len(s.plans))
	for i, p := range s.plans {
		if q.All {
			reasons[i] = []Reason{{Kind: "all"}}
		} else if named.Match(p.ID) {
			reasons[i] = []Reason{{Kind: "named"}}
		}
	}
	for _, platform := range q.Platforms {
		selection.Platforms[platform] = s.divide(platform, reasons)
	}
	selection.Warnings = s.allWarnings()
	return nil
}
