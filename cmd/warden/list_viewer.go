package main

import "github.com/spf13/cobra"

func viewerCommands() []*cobra.Command { return []*cobra.Command{newServeCommand()} }
