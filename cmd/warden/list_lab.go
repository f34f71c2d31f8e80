package main

import "github.com/spf13/cobra"

func labCommands() []*cobra.Command { return []*cobra.Command{newLabCommand()} }
