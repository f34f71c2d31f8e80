package ios

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"warden/devices/internal/driver"
)

const slimAtOnce = 4 // each launchctl call is a slow process start inside the simulator

// slimGroups are the services that slimming stops, without their prefix "com.apple.".
//
// Widgets (PosterBoard, chronod, liveactivitiesd) would save the most memory, but an app's own
// widgets and Live Activities would then fail flows that pass on a phone. Never add nanoregistryd,
// sleepd, sharingd or their like: simctl or the share sheet hangs without them.
var slimGroups = []struct{ name, services string }{
	{"siri", "assistantd assistant_cdmd siriinferenced siriactionsd siriknowledged sirittsd corespeechd intelligenceplatformd intelligenceflowd"},
	{"health", "healthd healthappd healthrecordsd fitcore homed"},
	{"apps", "newsd gamed email.maild remindd ScreenTimeAgent photoanalysisd"},
}

func slimLabels() []string {
	var labels []string
	for _, group := range slimGroups {
		for service := range strings.FieldsSeq(group.services) {
			labels = append(labels, "com.apple."+service)
		}
	}
	return labels
}

// Slim stops idle services, and reports what launchd says afterwards: launchctl exits 0 whether or
// not a change took, and a reboot undoes it before iOS 18.5.
func (d *Driver) Slim(ctx context.Context, id string) (driver.SlimResult, error) {
	ctx, cancel := driver.Deadline(ctx, d.limits.Install)
	defer cancel()
	if _, err := d.booted(ctx, id); err != nil {
		return driver.SlimResult{}, err
	}
	result, err := readSlim(ctx, id)
	if err != nil || len(result.Failed) == 0 {
		return result, err
	}
	refused := stopServices(ctx, id, result.Failed)
	if result, err = readSlim(ctx, id); err != nil || len(result.Failed) == 0 {
		return result, err
	}
	return result, errors.Join(fmt.Errorf("%d of %d services are still enabled: %s",
		len(result.Failed), len(result.Failed)+len(result.Disabled), strings.Join(result.Failed, ", ")), refused)
}

func stopServices(ctx context.Context, id string, labels []string) error {
	var group errgroup.Group
	group.SetLimit(slimAtOnce)
	for _, label := range labels {
		group.Go(func() error {
			if _, err := simctl(ctx, "spawn", id, "launchctl", "disable", "system/"+label); err != nil {
				return err
			}
			_, _ = simctl(ctx, "spawn", id, "launchctl", "bootout", "system/"+label) // fails when it is not running
			return nil
		})
	}
	return group.Wait()
}

func readSlim(ctx context.Context, id string) (driver.SlimResult, error) {
	var result driver.SlimResult
	disabled, err := disabledServices(ctx, id)
	if err != nil {
		return result, err
	}
	for _, label := range slimLabels() {
		if disabled[label] {
			result.Disabled = append(result.Disabled, label)
		} else {
			result.Failed = append(result.Failed, label)
		}
	}
	return result, nil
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
