package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"warden/affected"
	"warden/internal/console"
	"warden/internal/exit"
	"warden/internal/explain"
)

// Select returns the flows to run, and the platforms in the order that they run in.
func Select(ctx context.Context, opts Options) (*affected.Selection, []string, error) {
	wanted := opts.Select
	if len(wanted.Platforms) == 0 {
		if wanted.Suite.Platform == "" {
			return nil, nil, exit.With(exit.Usage, fmt.Errorf("suite %q names no platform\n"+
				"  pass --platform ios, android or web, or set platform in the suite", wanted.Suite.Name))
		}
		wanted.Platforms = []string{wanted.Suite.Platform}
	}
	if wanted.Flows = splitFlows(wanted.Flows); len(wanted.Flows) == 0 && len(opts.Select.Flows) > 0 {
		return nil, nil, exit.With(exit.Usage, errors.New("--flows names no flow; leave it out to run the affected ones"))
	}
	if opts.Jobs.Given() {
		var err error
		if wanted.Flows, err = listedFlows(ctx, opts); err != nil {
			return nil, nil, err
		}
		wanted.All = len(wanted.Flows) == 0 // only to list them as skipped
	}
	selection, err := affected.Select(ctx, wanted)
	if ctx.Err() != nil {
		return nil, nil, exit.Silent(exit.Interrupted)
	} else if err != nil {
		return nil, nil, exit.With(exit.Usage, err)
	}
	for _, chosen := range selection.Platforms {
		if opts.Jobs.Given() && wanted.All {
			keepOnly(chosen, func(affected.Flow) bool { return false })
		} else if opts.RequiredOnly {
			dropOptional(chosen)
		}
	}
	for _, warning := range selection.Warnings {
		console.Warn(console.Detect(opts.Stderr), warning)
	}
	return selection, wanted.Platforms, nil
}

// listedFlows reads --jobs or --jobs-from. Unlike --flows they may name nothing, as a program's output may.
func listedFlows(ctx context.Context, opts Options) ([]string, error) {
	if opts.Jobs.Jobs != nil {
		return splitFlows(opts.Jobs.Jobs), nil
	}
	list, err := opts.Jobs.Read(ctx)
	return list.Jobs, err
}

// splitFlows splits at line breaks, and at the commas that are not in a glob's braces.
func splitFlows(lists []string) (flows []string) {
	for _, list := range lists {
		depth, start := 0, 0
		for i, r := range list + "\n" {
			switch {
			case r == '{':
				depth++
			case r == '}':
				depth--
			case r == '\n', r == ',' && depth <= 0:
				if flow := strings.TrimSpace(list[start:i]); flow != "" {
					flows = append(flows, flow)
				}
				depth, start = 0, i+1
			}
		}
	}
	return flows
}

// dropOptional keeps an optional flow that is ordered before a required one, which may rely on its state.
func dropOptional(chosen *affected.PlatformSelection) {
	lastRequired := 0
	for _, flow := range chosen.Flows {
		if flow.Required {
			lastRequired = max(lastRequired, flow.Order)
		}
	}
	keepOnly(chosen, func(flow affected.Flow) bool { return flow.Required || flow.Order > 0 && flow.Order < lastRequired })
}

func keepOnly(chosen *affected.PlatformSelection, keep func(affected.Flow) bool) {
	kept := []affected.Flow{}
	for _, flow := range chosen.Flows {
		if keep(flow) {
			kept = append(kept, flow)
		} else {
			chosen.Skipped = append(chosen.Skipped, flow.ID)
		}
	}
	chosen.Flows = kept
	slices.Sort(chosen.Skipped)
}

// Gap returns the error of --strict, if a changed file reached no flow.
func Gap(opts Options, selection *affected.Selection) error {
	if gaps := explain.Gaps(selection); opts.Strict && len(gaps) > 0 {
		return exit.With(exit.Gap, fmt.Errorf("--strict: %d changed file(s) reach no flow\n"+
			"  add them to a flow's entries or paths, to runAll, or to ignore", len(gaps)))
	}
	return nil
}
