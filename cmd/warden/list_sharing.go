package main

import "github.com/spf13/cobra"

func sharingCommands() []*cobra.Command {
	return []*cobra.Command{newArchiveCommand(), newS3Command(), newGitHubCommand(), newGitLabCommand()}
}
