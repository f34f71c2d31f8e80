package main

import "github.com/spf13/cobra"

func tapCommands() []*cobra.Command { return []*cobra.Command{newTapCommand(), newMCPCommand()} }
