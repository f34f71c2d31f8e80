package main

import "github.com/spf13/cobra"

func issueCommands() []*cobra.Command { return []*cobra.Command{newIssueCommand()} }
