// Package e2e is `warden e2e`: it takes a selection of flows through the gate, once for each platform.
package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"warden/affected"
	"warden/internal/exit"
	"warden/internal/gate"
	"warden/internal/joblist"
	"warden/internal/launch"
	"warden/internal/report"
	"warden/internal/runner"
)

// Options is one `warden e2e` command line.
type Options struct {
	launch.Options
	Select affected.Options
	// Jobs, if given, names the flows in place of the change.
	Jobs                 joblist.Source
	RequiredOnly, Strict bool
}

// Run selects, runs and reports. ctx ends to stop the run, and kill to stop it at once.
func Run(ctx, kill context.Context, opts Options) error {
	selection, platforms, err := Select(ctx, opts)
	if err != nil {
		return err
	}
	// A mistake in the last platform's keys is found before the first platform has run.
	items := make([]launch.Item, len(platforms))
	for i, platform := range platforms {
		chosen := selection.Platforms[platform]
		items[i] = launch.Item{Selection: describe(selection, chosen), Notes: chosen.Notes}
		if items[i].Gate, err = prepare(opts, platform, chosen.Flows); err != nil {
			where := fmt.Sprintf("%s: suite %q on %s", filepath.Base(opts.Select.Config.Path), selection.Suite, platform)
			return exit.With(exit.Usage, fmt.Errorf("%s: %w", where, err))
		}
	}
	return cmp.Or(launch.Run(ctx, kill, opts.Options, items...), Gap(opts, selection))
}

func describe(selection *affected.Selection, chosen *affected.PlatformSelection) report.Selection {
	reasons := map[string][]report.Reason{}
	for _, flow := range chosen.Flows {
		for _, reason := range flow.Reasons {
			reasons[flow.ID] = append(reasons[flow.ID], report.Reason{Kind: reason.Kind, File: reason.File, Chain: reason.Chain, Detail: reason.Detail})
		}
	}
	return report.Selection{
		Base: selection.Base, Changed: selection.Changed, Skipped: chosen.Skipped, Unreached: chosen.Unreached,
		Warnings: selection.Warnings, Reasons: reasons,
	}
}

func prepare(opts Options, platform string, flows []affected.Flow) (*gate.Gate, error) {
	cfg, suite := opts.Select.Config, opts.Select.Suite
	plan, err := launch.NewPlan(opts.Options, launch.Source{
		Config: cfg, Root: cfg.Dir, Name: suite.Name, Platform: platform, Label: "e2e " + suite.Name, Run: suite.RunOn(platform),
	})
	if err != nil {
		return nil, err
	}
	if len(plan.Run.Runner) == 0 {
		return nil, errors.New("runner is not set; it is the command that runs one flow, such as\n" +
			`  runner: ["maestro", "--device", "{udid}", "test", "{flowPath}"]`)
	}
	if plan.Runner, err = runner.NewArgv(plan.Run.Runner); err != nil {
		return nil, fmt.Errorf("runner: %w", err)
	}
	for _, flow := range flows {
		job := gate.Job{
			ID: flow.ID, Path: launch.Under(cfg.Dir, flow.Path), Required: flow.Required,
			Timeout: cmp.Or(flow.Timeout, plan.Run.Timeout), Retry: plan.Run.Retry, Order: flow.Order, StopOnFailure: flow.StopOnFailure,
		}
		if flow.Retry != nil {
			job.Retry = *flow.Retry
		}
		plan.Jobs = append(plan.Jobs, job)
	}
	return launch.Prepare(plan)
}
