package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"warden/config"
	"warden/lease"
)

// claimFlags are the flags of every command that leases devices.
type claimFlags struct {
	cmd    *cobra.Command
	values lease.Request
	noWait bool
}

// register adds the flags to cmd. labelFlag names the one for the lease's label.
func (f *claimFlags) register(cmd *cobra.Command, labelFlag string) {
	f.cmd, f.values = cmd, lease.Request{Count: 1, Wait: 30 * time.Minute}
	flags, v := cmd.Flags(), &f.values
	flags.Var(checkedFlag[int]{&v.Count, atLeast(1), "N"}, "count", "devices to lease (default 1, or all that --udid names)")
	flags.StringVar(&v.Profile, "profile", "", "simulator model, AVD or browser size, by `NAME`")
	flags.StringVar(&v.Runtime, "runtime", "", "OS `VERSION`")
	flags.Var(udidFlag(&v.UDIDs), "udid", "lease this device or phone; repeat it or use commas")
	flags.BoolVar(&v.Adopt, "adopt", false, "also use devices that warden did not create, phones included")
	flags.Var(checkedFlag[int]{&v.Max, atLeast(1), "N"}, "max", "most devices of the platform to have leased on this machine (default from cores and memory)")
	flags.Var(checkedFlag[time.Duration]{&v.Wait, lastingAtLeast(0), "DURATION"}, "wait", "time to wait for busy devices (default 30m)")
	flags.BoolVar(&f.noWait, "no-wait", false, "fail at once if the devices are busy")
	registerTTL(cmd, &v.TTL)
	flags.StringVar(&v.Label, labelFlag, "", "`TEXT` that others see on the lease")
	cmd.MarkFlagsMutuallyExclusive("wait", "no-wait")
}

func registerTTL(cmd *cobra.Command, ttl *time.Duration) {
	cmd.Flags().Var(checkedFlag[time.Duration]{ttl, lastingAtLeast(time.Millisecond), "DURATION"}, "ttl",
		"how long a bare claim lasts without a heartbeat (default 30m); a run's lease lasts as long as the run")
}

// udidFlag gathers ids. It refuses an empty id, which is an unset variable and must not come to mean any device.
func udidFlag(ids *[]string) checkedFlag[[]string] {
	return checkedFlag[[]string]{ids, func(text string) ([]string, error) { return appendUDIDs(*ids, text) }, "ID"}
}

// labelFilter refuses an empty label for the same reason: it must not come to mean any label.
func labelFilter(label *string) checkedFlag[string] {
	return checkedFlag[string]{label, func(text string) (string, error) {
		if text == "" {
			return "", errors.New("the label is empty; leave the flag out to match any")
		}
		return text, nil
	}, "TEXT"}
}

func appendUDIDs(ids []string, text string) ([]string, error) {
	for id := range strings.SplitSeq(text, ",") {
		if id = strings.TrimSpace(id); id == "" {
			return nil, errors.New("a device's id is empty in " + strconv.Quote(text))
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// given reports whether the flag was on the command line.
func (f *claimFlags) given(name string) bool { return f.cmd.Flags().Changed(name) }

// request returns the flags, with a default for each that is absent.
func (f *claimFlags) request(platform string) lease.Request {
	req := f.values
	req.Platform = platform
	if f.noWait {
		req.Wait = 0
	}
	if len(req.UDIDs) > 0 && !f.given("count") {
		req.Count = len(req.UDIDs)
	}
	return req
}

// apply lets the flags that were given beat a suite's running keys. Those without a key
// (Adopt, UDIDs, TTL, Label) are in request.
func (f *claimFlags) apply(run *config.Run) {
	req := f.request("")
	if f.given("count") || f.given("udid") {
		run.Count = req.Count
	}
	if f.given("max") {
		run.Max = req.Max
	}
	if f.given("profile") {
		run.Profile = req.Profile
	}
	if f.given("runtime") {
		run.Runtime = req.Runtime
	}
	if f.given("wait") || f.noWait {
		run.Wait = req.Wait
	}
}
