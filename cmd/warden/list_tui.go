package main

import "github.com/spf13/cobra"

func tuiCommands() []*cobra.Command { return nil }
