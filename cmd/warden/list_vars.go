package main

import "github.com/spf13/cobra"

func varsCommands() []*cobra.Command { return []*cobra.Command{newVarsCommand()} }
