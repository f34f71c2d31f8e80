package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"warden/internal/text"
	"warden/lease"
)

func newReleaseCommand() *cobra.Command {
	var req lease.ReleaseRequest
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "release [ID...]",
		Short: "End leases, and shut their devices down if asked",
		Long: `End the leases that are named by id or --udid, or those that match --mine and --label.
A run that holds one loses it, and its runners on that device are ended first.

"Mine" means WARDEN_SESSION_ID, else this CI job, else the calling shell.`,
		Example: `  warden release k3x9q2mfa7              # one lease from ` + "`warden ls`" + `
  warden release --mine --shutdown       # also the devices that a failed run left up
  warden release --udid emulator-5554 --shutdown
  warden release --label nightly --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			req.IDs = args
			return withLeaseManager(func(manager *lease.Manager) error {
				done, err := manager.Release(cmd.Context(), req)
				if refused := (*lease.RequestError)(nil); errors.As(err, &refused) {
					return err
				}
				if asJSON {
					return errors.Join(err, printJSON(cmd.OutOrStdout(), struct {
						SchemaVersion int `json:"schemaVersion"`
						lease.Released
					}{1, done}))
				}
				printReleased(cmd, done)
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&req.UDIDs, "udid", nil, "release the lease on the device with this `id`; repeat it or use commas")
	flags.BoolVar(&req.Mine, "mine", false, "release your own leases")
	flags.StringVar(&req.Label, "label", "", "release the leases with this `label`: anyone's, unless --mine is given too")
	flags.BoolVar(&req.Shutdown, "shutdown", false, "shut the devices down; with --mine, also the unleased ones that you held last")
	flags.BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}

func printReleased(cmd *cobra.Command, done lease.Released) {
	for _, l := range done.Leases {
		fmt.Fprintln(cmd.OutOrStdout(), text.Line(fmt.Sprintf("released %s: %s %s, held by %s", l.ID, cmp.Or(l.Platform, l.Kind), cmp.Or(l.Resource, "slot"), l.Owner)))
	}
	for _, id := range done.Shutdown {
		fmt.Fprintln(cmd.OutOrStdout(), "shut down", text.Line(id))
	}
	for _, note := range done.Notes {
		cmd.PrintErrln(text.Line(note))
	}
}
