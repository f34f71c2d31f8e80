package main

import "github.com/spf13/cobra"

func suiteCommands() []*cobra.Command { return []*cobra.Command{newTagsCommand()} }
