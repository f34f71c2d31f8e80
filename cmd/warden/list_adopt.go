package main

import "github.com/spf13/cobra"

func adoptCommands() []*cobra.Command {
	return []*cobra.Command{newInitCommand(), newValidateCommand(), newDoctorCommand()}
}
