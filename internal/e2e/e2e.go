// Package e2e is `warden e2e`: it takes a selection of flows through the gate, once for each platform.
package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"

	"warden/affected"
	"warden/config"
	"warden/internal/console"
	"warden/internal/events"
	"warden/internal/exit"
	"warden/internal/gate"
	"warden/internal/report"
)

// Options is one `warden e2e` command line.
type Options struct {
	Select       affected.Options
	RequiredOnly bool
	// Override applies the flags to the suite's running keys.
	Override      func(*config.Run)
	Adopt, KeepUp bool
	Strict, JSON  bool
	ReportFile    string
	Home          string

	Stdout, Stderr io.Writer
}

// Run selects, runs and reports. ctx ends to stop the run, and kill to stop it at once.
func Run(ctx, kill context.Context, opts Options) error {
	selection, platforms, err := Select(ctx, opts)
	if err != nil {
		return err
	}
	// A mistake in the last platform's keys is found before the first platform has run.
	gates := make([]*gate.Gate, len(platforms))
	for i, platform := range platforms {
		if gates[i], err = prepare(opts, platform, selection.Platforms[platform].Flows); err != nil {
			where := fmt.Sprintf("%s: suite %q on %s", filepath.Base(opts.Select.Config.Path), selection.Suite, platform)
			return exit.With(exit.Usage, fmt.Errorf("%s: %w", where, err))
		}
	}
	var reports []report.Report
	var worst error
	for _, g := range gates {
		host := gate.Host{Home: opts.Home, Kill: kill, Readers: []events.Reader{console.Progress(console.Detect(opts.Stderr))}}
		state, stopped := g.Run(ctx, host)
		if state == nil {
			return stopped
		}
		result, err := conclude(opts, selection, state)
		reports = append(reports, result)
		if !result.OK {
			err = exit.Silent(max(exit.Failed, exit.Code(stopped)))
		}
		if exit.Code(err) > exit.Code(worst) {
			worst = err
		}
	}
	return cmp.Or(publish(opts, reports, worst), worst, Gap(opts, selection))
}
