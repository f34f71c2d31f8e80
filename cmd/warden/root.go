package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"warden/internal/exit"
	"warden/internal/version"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "warden",
		Short: "Run the end-to-end flows that a change can break, on leased devices",
		Long: `warden reads the git diff and the app's import graph, picks the flows that a change
can break, leases simulators, emulators or browsers, and runs your own runner on them.

Exit codes: 0 success; 1 a required flow failed or could not run; 2 bad usage, config
or git state; 3 a --strict gap; 130 interrupted.`,
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("warden {{.Version}}\n")
	root.AddCommand(
		newAffectedCommand(),
		newWhyCommand(),
		newCoverageCommand(),
		newMapCommand(),
		newGraphCommand(),
		newE2ECommand(),
		newBatchCommand(),
		newRunCommand(),
		newLsCommand(),
		newDevicesCommand(),
		newAppCommand(),
		newBuildsCommand(),
		newClaimCommand(),
		newHeartbeatCommand(),
		newReleaseCommand(),
		newCheckCommand(),
		newQueueCommand(),
		newGCCommand(),
		newPortCommand(),
		newSimCommand(),
		newGoldenCommand(),
		newCloneCommand(),
	)
	root.AddCommand(slices.Concat(historyCommands(), suiteCommands(), viewerCommands(), tuiCommands(), sharingCommands(), tapCommands(), varsCommands(), issueCommands(), agentCommands(), labCommands(), adoptCommands(), hookCommands())...)
	return root
}

// execute runs one command line. Whatever cobra refuses before a command starts is bad usage.
func execute(args []string) error {
	root := newRootCommand()
	root.SetArgs(args)
	if isCompleting(args) {
		addCompletions(root)
	}
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		started = true
		return nil
	}
	cmd, err := root.ExecuteC()
	if err != nil && !started {
		return exit.With(exit.Usage, fmt.Errorf("%w\n  see `%s --help`", err, cmd.CommandPath()))
	}
	return err
}

// printJSON writes the one document of a --json command.
func printJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}
