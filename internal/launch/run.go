package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"warden/internal/console"
	"warden/internal/events"
	"warden/internal/exit"
	"warden/internal/gate"
	"warden/internal/history"
	"warden/internal/report"
)

// Item is one run, with what its report says about the choice of its jobs.
type Item struct {
	Gate      *gate.Gate
	Selection report.Selection
	Notes     map[string]string // by unreached file
	Record    Facts
	// Ended may be nil. It is called once the run is recorded. The state's flows are in the order of the plan's jobs.
	Ended func(*events.State)
}

// Facts is what a run's record says that its gate does not know.
type Facts struct {
	Flows     []SuiteFlow // the whole suite; if empty, the plan's jobs
	Named     bool        // the user chose the flows
	Shard     *history.Shard
	Overrides []history.Override
}

// SuiteFlow is a flow of the suite, whether it runs or not.
type SuiteFlow struct {
	ID   string
	Tags []string
}

// Run runs the items one after another, and reports. ctx ends to stop, and kill to stop at once.
func Run(ctx, kill context.Context, opts Options, items ...Item) error {
	var reports []report.Report
	var worst error
	for _, item := range items {
		host := gate.Host{Home: opts.Home, Kill: kill, Readers: []events.Reader{console.Progress(console.Detect(opts.Stderr))}}
		state, stopped := item.Gate.Run(ctx, host)
		if state == nil {
			return stopped
		}
		result, err := conclude(opts, item, state)
		if item.Ended != nil {
			item.Ended(state)
		}
		reports = append(reports, result)
		if !result.OK {
			err = exit.Silent(max(exit.Failed, exit.Code(stopped)))
		}
		if exit.Code(err) > exit.Code(worst) {
			worst = err
		}
	}
	return cmp.Or(publish(opts, reports, worst), worst)
}

// ClearReport proves that --report can be written, and takes away an earlier run's report,
// which would otherwise speak for a run that is refused or killed.
func ClearReport(path string) error {
	if path == "" {
		return nil
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil // a pipe or a device can be opened only once
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = os.WriteFile(path, nil, 0o666)
	}
	if err != nil {
		return exit.With(exit.Usage, fmt.Errorf("--report: %w", err))
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(path) // it is empty if this fails
	}
	return nil
}

// conclude saves one run's report and prints its summary.
func conclude(opts Options, item Item, state *events.State) (report.Report, error) {
	progress, out := console.Detect(opts.Stderr), console.Detect(opts.Stdout)
	if opts.JSON {
		out = progress
	}
	result := report.New(state, item.Selection)
	for _, each := range [][2]string{{gate.LogsFolder, opts.LogsDir}, {gate.VideosFolder, item.Gate.Plan().Run.Record.Dir}} {
		if err := copyOut(state, each[0], each[1]); err != nil {
			warning := fmt.Sprintf("the %s were not copied to %s, and are only in the run's folder: %v", each[0], each[1], err)
			result.Warnings = append(result.Warnings, warning)
			console.Warn(progress, warning)
		}
	}
	onePlace := opts.JSON || console.OnePlace(opts.Stdout, opts.Stderr)
	if !onePlace && state.End.Error != "" && !state.Interrupted {
		console.Error(progress, state.End.Error)
	}
	summary := console.Summary{
		State: state, Unreached: item.Selection.Unreached, Notes: item.Notes, Report: report.FileName,
		WorkDir: opts.WorkDir, Watched: onePlace,
	}
	var err error
	if unsaved := result.Save(); unsaved != nil {
		console.Warn(progress, "the report was not written: "+unsaved.Error())
		summary.Report, err = "", exit.Silent(exit.Failed)
	}
	summary.Write(out)
	return result, err
}

// copyOut copies one folder of a run to dir/<run id>, where no other run's files are in the way.
func copyOut(state *events.State, folder, dir string) error {
	from := filepath.Join(state.Dir, folder)
	if _, err := os.Stat(from); dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return os.CopyFS(filepath.Join(dir, state.ID), os.DirFS(from))
}

// publish hands out the one document of all the runs. outcome is what the runs came to.
func publish(opts Options, reports []report.Report, outcome error) error {
	document := report.Encode(reports...)
	var failures []error
	if opts.ReportFile != "" {
		if err := os.WriteFile(opts.ReportFile, document, 0o666); err != nil {
			failures = append(failures, fmt.Errorf("--report: %w", err))
		}
	}
	if opts.JSON {
		_, err := opts.Stdout.Write(document)
		failures = append(failures, err)
	}
	return exit.With(max(exit.Failed, exit.Code(outcome)), errors.Join(failures...))
}
