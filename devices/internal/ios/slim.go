package ios

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"warden/devices/internal/driver"
)

const (
	slimAtOnce  = 4      // each launchctl call is a slow process start inside the simulator
	lastingFrom = "18.5" // before this iOS, a reboot forgets what was disabled
	labelPrefix = "com.apple."
)

// slimGroups are the services that slimming stops, without their prefix. Never add nanoregistryd,
// sleepd, sharingd or their like: simctl or the share sheet hangs without them.
var slimGroups = []driver.SlimGroup{
	{Name: "widgets", Members: "PosterBoard chronod liveactivitiesd"},
	{Name: "siri", Members: "assistantd assistant_cdmd siriinferenced siriactionsd siriknowledged sirittsd corespeechd intelligenceplatformd intelligenceflowd"},
	{Name: "health", Members: "healthd healthappd healthrecordsd fitcore homed"},
	{Name: "apps", Members: "newsd gamed email.maild remindd ScreenTimeAgent photoanalysisd"},
	{Name: "push", Members: "apsd"},
	{Name: "store", Members: "storekitd itunesstored amsaccountsd amsengagementd amsondevicestoraged passd financed"},
	{Name: "links", Members: "swcd"},
	{Name: "pickers", Members: "assetsd contactsd calaccessd"},
	{Name: "cloud", Members: "cloudd akd devicecheckd"},
}

// Slim stops idle services, and reports what launchd says afterwards: launchctl exits 0 whether or
// not a change took. It starts the kept ones, which another project's run may have stopped.
func (d *Driver) Slim(ctx context.Context, id string, keep []string) (driver.SlimResult, error) {
	ctx, cancel := driver.Deadline(ctx, d.limits.Install)
	defer cancel()
	if err := errors.Join(driver.CheckKeep(keep), d.store.MustOwn(id)); err != nil {
		return driver.SlimResult{}, err
	}
	device, err := d.booted(ctx, id)
	if err != nil {
		return driver.SlimResult{}, err
	}
	switches, err := readSlim(ctx, id, keep)
	var refused error
	if labels := driver.Pending(switches, false); err == nil && len(labels) > 0 {
		refused = eachLabel(labels, func(target string) error { return launchctl(ctx, id, "enable", target) })
		if err = d.reboot(ctx, id); err == nil { // launchd loads a service only at boot
			switches, err = readSlim(ctx, id, keep)
		}
	}
	if labels := driver.Pending(switches, true); err == nil && len(labels) > 0 {
		refused = errors.Join(refused, eachLabel(labels, func(target string) error { return stopService(ctx, id, target) }))
		switches, err = readSlim(ctx, id, keep)
	}
	if err != nil {
		return driver.SlimResult{}, err
	}
	result, err := driver.Report(switches, driver.CompareNatural(device.Runtime, lastingFrom) >= 0)
	if err != nil {
		err = errors.Join(err, refused)
	}
	return result, err
}

// Restore starts every service that Slim can stop.
func (d *Driver) Restore(ctx context.Context, id string) (driver.SlimResult, error) {
	return d.Slim(ctx, id, driver.SlimGroups())
}

func (d *Driver) reboot(ctx context.Context, id string) error {
	err := d.Shutdown(ctx, id)
	if err == nil {
		_, err = d.Boot(ctx, id)
	}
	return err
}

func launchctl(ctx context.Context, id, verb, target string) error {
	_, err := simctl(ctx, "spawn", id, "launchctl", verb, target)
	return err
}

func stopService(ctx context.Context, id, target string) error {
	err := launchctl(ctx, id, "disable", target)
	if err == nil {
		_ = launchctl(ctx, id, "bootout", target) // fails when it is not running
	}
	return err
}

func eachLabel(labels []string, do func(target string) error) error {
	var group errgroup.Group
	group.SetLimit(slimAtOnce)
	for _, label := range labels {
		group.Go(func() error { return do("system/" + label) })
	}
	return group.Wait()
}

func readSlim(ctx context.Context, id string, keep []string) ([]driver.Switch, error) {
	disabled, err := disabledServices(ctx, id)
	switches := driver.Switches(slimGroups, keep)
	for i := range switches {
		s := &switches[i]
		s.Name = labelPrefix + s.Name
		s.Off = disabled[s.Name]
	}
	return switches, err
}

func disabledServices(ctx context.Context, id string) (map[string]bool, error) {
	out, err := simctl(ctx, "spawn", id, "launchctl", "print-disabled", "system")
	return parseDisabled(string(out)), err
}

// parseDisabled reads lines of `"label" => disabled`; older systems print `=> true`.
func parseDisabled(out string) map[string]bool {
	disabled := map[string]bool{}
	for line := range strings.Lines(out) {
		label, value, _ := strings.Cut(line, "=>")
		if value = strings.TrimSpace(value); value == "disabled" || value == "true" {
			disabled[strings.Trim(label, " \t\"")] = true
		}
	}
	return disabled
}
