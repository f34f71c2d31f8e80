package main

import "github.com/spf13/cobra"

func newLabCommand() *cobra.Command {
	return commandGroup("lab", "Share the devices of many machines",
		newLabAgentCommand(), newLabStatusCommand(), newLabDrainCommand(), newLabUndrainCommand(), newLabRemoveCommand(), newLabUnitCommand())
}
