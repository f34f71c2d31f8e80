package main

import (
	"github.com/spf13/cobra"

	"warden/affected"
	"warden/internal/exit"
	"warden/internal/explain"
	"warden/internal/output"
)

type mapFlags struct {
	selectionFlags
	json bool
}

func newMapCommand() *cobra.Command {
	var f mapFlags
	cmd := &cobra.Command{
		Use:   "map [SUITE]",
		Short: "Show the screens that each flow's ids and links lead to",
		Long: `Print the entries that can be inferred for each flow, with the evidence, and the ids that
match nothing. Selection uses them for flows with entries: "auto", or with autoEntries: true.`,
		Example: `  warden map --platform ios
  warden map mobile --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.registerSuite(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print one JSON document, with all the evidence")
	return cmd
}

func (f *mapFlags) run(cmd *cobra.Command, args []string) error {
	opts, err := f.options(args)
	if err != nil {
		return err
	}
	flowMap, err := affected.Map(cmd.Context(), opts)
	if err != nil {
		return exit.With(exit.Usage, err)
	}
	explain.WriteNotes(cmd.ErrOrStderr(), "warning", flowMap.Warnings)
	if f.json {
		return output.JSON(cmd.OutOrStdout(), flowMap)
	}
	explain.WriteMap(cmd.OutOrStdout(), flowMap)
	return nil
}
