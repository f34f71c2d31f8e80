package main

import "github.com/spf13/cobra"

func historyCommands() []*cobra.Command {
	return []*cobra.Command{
		newRunsCommand(),
		newInspectCommand(),
		newDiffCommand(),
		newExplainCommand(),
		newReproCommand(),
		newMergeCommand(),
		newChangesCommand(),
		newAnnotateCommand(),
	}
}
