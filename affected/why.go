package affected

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
)

// Why returns the flows that a change to file would select, leaving out those that run whatever changes.
func Why(ctx context.Context, opts Options, file string) (*Selection, error) {
	path := locate(file, cmp.Or(opts.Dir, opts.Config.Dir), opts.Config.Dir, newQuery(opts).root)
	if _, err := os.Lstat(path); err != nil {
		return nil, fmt.Errorf("%s does not exist; give its path from the working folder", file)
	}
	opts.Files = []string{path}
	q := newQuery(opts)
	q.foreseen = true
	selection, err := q.run(ctx)
	if err != nil {
		return nil, err
	}
	if len(selection.Changed) == 0 {
		selection.Warnings = append(selection.Warnings, file+" matches ignore, so it selects nothing")
	}
	for _, p := range selection.Platforms {
		flows := p.Flows[:0]
		for _, flow := range p.Flows {
			flow.Reasons = slices.DeleteFunc(flow.Reasons, func(reason Reason) bool { return reason.Kind == "always" || reason.Kind == "unmapped" })
			if len(flow.Reasons) > 0 {
				flows = append(flows, flow)
			} else {
				p.Skipped = append(p.Skipped, flow.ID)
			}
		}
		p.Flows = flows
		slices.Sort(p.Skipped)
	}
	return selection, nil
}
