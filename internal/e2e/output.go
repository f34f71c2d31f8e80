package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"warden/affected"
	"warden/internal/console"
	"warden/internal/events"
	"warden/internal/exit"
	"warden/internal/report"
)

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
func conclude(opts Options, selection *affected.Selection, state *events.State) (report.Report, error) {
	chosen := selection.Platforms[state.Platform]
	reasons := map[string][]report.Reason{}
	for _, flow := range chosen.Flows {
		for _, reason := range flow.Reasons {
			reasons[flow.ID] = append(reasons[flow.ID], report.Reason{Kind: reason.Kind, File: reason.File, Chain: reason.Chain, Detail: reason.Detail})
		}
	}
	result := report.New(state, report.Selection{
		Base: selection.Base, Changed: selection.Changed, Skipped: chosen.Skipped, Unreached: chosen.Unreached,
		Warnings: selection.Warnings, Reasons: reasons,
	})

	progress, out := console.Detect(opts.Stderr), console.Detect(opts.Stdout)
	if opts.JSON {
		out = progress
	}
	onePlace := opts.JSON || out.Size != nil && progress.Size != nil
	if !onePlace && state.End.Error != "" && !state.Interrupted {
		console.Error(progress, state.End.Error)
	}
	summary := console.Summary{
		State: state, Unreached: chosen.Unreached, Notes: chosen.Notes, Report: report.FileName,
		WorkDir: opts.Select.Dir, OmitPassed: onePlace,
	}
	var err error
	if unsaved := result.Save(); unsaved != nil {
		console.Warn(progress, "the report was not written: "+unsaved.Error())
		summary.Report, err = "", exit.Silent(exit.Failed)
	}
	summary.Write(out)
	return result, err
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
