// Package batch is `warden batch`: it takes any list of jobs through the gate.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"warden/config"
	"warden/internal/console"
	"warden/internal/exit"
	"warden/internal/gate"
	"warden/internal/joblist"
	"warden/internal/launch"
	"warden/internal/report"
	"warden/internal/runner"
	"warden/internal/suggest"
)

// Options is one `warden batch` command line.
type Options struct {
	launch.Options
	Target     string // a platform or a preset
	ConfigFile string
	Jobs       joblist.Source
	Cmd        []string
}

// Batch is a command line with its preset applied and its jobs read.
type Batch struct {
	opts     launch.Options
	plan     gate.Plan
	warnings []string
}

// Listing is the document of --dry-run --json.
type Listing struct {
	SchemaVersion int      `json:"schemaVersion"`
	Platform      string   `json:"platform"`
	Jobs          []string `json:"jobs"`
}

// Load settles what would run. It touches no device.
func Load(ctx, kill context.Context, opts Options) (*Batch, error) {
	from, preset, err := locate(opts)
	if err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	b := &Batch{opts: opts.Options}
	if b.plan, err = newPlan(opts, from, preset); err != nil {
		return nil, exit.With(exit.Usage, err)
	}
	if b.opts.LogsDir == "" && preset.Logs != "" {
		b.opts.LogsDir = launch.Under(from.Root, preset.Logs)
	}
	list, err := readJobs(ctx, kill, opts, preset, b.plan)
	if err != nil {
		return nil, err
	}
	for _, id := range list.Jobs {
		b.plan.Jobs = append(b.plan.Jobs, gate.Job{ID: id, Required: true, Timeout: b.plan.Run.Timeout, Retry: b.plan.Run.Retry})
	}
	if n := len(list.Repeated); n > 0 {
		b.warnings = []string{fmt.Sprintf("%d job(s) are listed more than once, such as %q; each runs once, and --passes repeats them", n, list.Repeated[0])}
		console.Warn(console.Detect(opts.Stderr), b.warnings[0])
	}
	return b, nil
}

// Listing returns the jobs in their written order.
func (b *Batch) Listing() Listing {
	listing := Listing{SchemaVersion: 1, Platform: b.plan.Platform, Jobs: []string{}}
	for _, job := range b.plan.Jobs {
		listing.Jobs = append(listing.Jobs, job.ID)
	}
	return listing
}

// Run runs the jobs and reports. ctx ends to stop the run, and kill to stop it at once.
func (b *Batch) Run(ctx, kill context.Context) error {
	g, err := launch.Prepare(b.plan)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	return launch.Run(ctx, kill, b.opts, launch.Item{Gate: g, Selection: report.Selection{Warnings: b.warnings}})
}

// locate returns the target's keys. A platform stands for an empty preset in the working folder.
func locate(opts Options) (launch.Source, *config.Batch, error) {
	cfg, err := config.Load(opts.WorkDir, opts.ConfigFile)
	if err != nil && !errors.Is(err, config.ErrNotFound) {
		return launch.Source{}, nil, err
	}
	if platforms, notOne := config.ParsePlatforms([]string{opts.Target}); notOne == nil {
		from := launch.Source{Config: cfg, Root: opts.WorkDir, Name: "batch", Platform: platforms[0], Label: "batch", Run: config.DefaultRun()}
		if !from.NeedsConfig(opts.Options) {
			err = nil
		}
		return from, &config.Batch{}, err
	}
	if cfg == nil || cfg.Batches[opts.Target] == nil {
		return launch.Source{}, nil, unknownTarget(opts.Target, cfg)
	}
	preset := cfg.Batches[opts.Target]
	return launch.Source{
		Config: cfg, Root: cfg.Dir, Name: opts.Target, Platform: preset.Platform,
		Label: cmp.Or(preset.Label, "batch "+opts.Target), Run: preset.Run,
	}, preset, nil
}

func unknownTarget(target string, cfg *config.Config) error {
	choices := []string{"ios", "android", "web"}
	if cfg != nil {
		choices = append(choices, slices.Sorted(maps.Keys(cfg.Batches))...)
	}
	fix := "use one of: " + strings.Join(choices, ", ")
	if nearest, likely := suggest.Nearest(target, choices); likely {
		fix = fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Errorf("%q is neither a platform nor a preset under the config's batches; %s", target, fix)
}

func newPlan(opts Options, from launch.Source, preset *config.Batch) (gate.Plan, error) {
	plan, err := launch.NewPlan(opts.Options, from)
	if err != nil {
		return plan, err
	}
	plan.Batch = true
	for _, cmd := range [][]string{opts.Cmd, preset.Cmd, preset.Runner} {
		if len(cmd) > 0 {
			plan.Runner, err = runner.NewJobArgv(cmd)
			return plan, err
		}
	}
	return plan, fmt.Errorf("there is no command to run each job with; give it after --, or as a preset's cmd\n  warden batch %s --jobs a,b -- ./run.sh {job} {udid}", opts.Target)
}
