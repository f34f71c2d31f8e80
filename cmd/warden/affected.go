package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"warden/affected"
	"warden/internal/exit"
	"warden/internal/explain"
)

type affectedFlags struct {
	selectionFlags
	explain, strict, json bool
}

func newAffectedCommand() *cobra.Command {
	var f affectedFlags
	cmd := &cobra.Command{
		Use:   "affected [SUITE]",
		Short: "List the flows that this change can break",
		Long: `Print the id of each flow that the change can break, one a line. The change is whatever
differs from the merge base with --base, in HEAD, the index or on disk.`,
		Example: `  warden affected
  warden affected mobile --base origin/main --platform ios --explain
  warden affected --files src/money/price.ts --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.explain, "explain", false, "print why each flow is selected, with the shortest import chain")
	cmd.Flags().BoolVar(&f.strict, "strict", false, "exit 3 if a changed file reaches no flow")
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON document")
	return cmd
}

func (f *affectedFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.options(args)
	if err != nil {
		return err
	}
	selection, err := affected.Select(cmd.Context(), opts)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	stdout, stderr, gaps := cmd.OutOrStdout(), cmd.ErrOrStderr(), explain.Gaps(selection)
	explain.WriteNotes(stderr, "warning", selection.Warnings)
	switch {
	case f.json:
		err = printJSON(stdout, selection)
	case f.explain:
		for _, platform := range explain.Platforms(selection.Platforms) {
			explain.Write(stdout, selection, platform)
		}
	default:
		explain.WriteIDs(stdout, selection)
		explain.WriteNotes(stderr, "warning", explain.Unresolved(selection))
		explain.WriteNotes(stderr, "reached no flow", gaps)
	}
	if f.strict && len(gaps) > 0 {
		return exit.With(exit.Gap, fmt.Errorf("--strict: %d changed file(s) reach no flow\n  add them to a flow's entries or paths, to runAll, or to ignore", len(gaps)))
	}
	return err
}
