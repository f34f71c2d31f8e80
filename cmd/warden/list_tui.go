package main

import "github.com/spf13/cobra"

func tuiCommands() []*cobra.Command { return []*cobra.Command{newTUICommand()} }
