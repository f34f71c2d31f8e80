package ios

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"warden/devices/internal/driver"
)

const (
	migrationPlist = "Library/Preferences/com.apple.migration.plist"
	calmPercent    = 30 // of one core
	calmWait       = time.Minute
)

// simulator returns simctl's own entry for a UDID.
func (d *Driver) simulator(ctx context.Context, udid string) (simulator, error) {
	l, err := d.list(ctx)
	if err != nil {
		return simulator{}, err
	}
	sim, _, found := l.find(udid)
	if !found {
		return sim, &driver.DeadError{ID: udid, Reason: "no simulator has this UDID"}
	}
	return sim, nil
}

// mature takes a new simulator through the work that only its first boot does, and shuts it down.
func (d *Driver) mature(ctx context.Context, udid string) error {
	if _, err := d.Boot(ctx, udid); err != nil {
		return err
	}
	sim, err := d.simulator(ctx, udid)
	if err != nil {
		return err
	}
	// bootstatus can return while data is still being migrated.
	err = driver.Poll(ctx, pollEvery, func() (bool, error) {
		// It fails until the key is there.
		out, _ := driver.Run(ctx, "xcrun", "plutil", "-extract", "DMLastMigrationResults.success", "raw", "-o", "-", filepath.Join(sim.DataPath, migrationPlist))
		if lastLine(out) == "true" {
			return true, nil
		}
		_, err := d.booted(ctx, udid)
		return false, err
	})
	if err != nil {
		return fmt.Errorf("waiting for data migration: %w", err)
	}
	awaitCalm(ctx, udid)
	return d.Shutdown(ctx, udid)
}

func migrationRecorded(dataPath string) bool {
	_, err := os.Stat(filepath.Join(dataPath, migrationPlist))
	return err == nil
}

// awaitCalm lets the indexing after a first boot finish, which every clone would otherwise redo.
// An image that never calms down is still sound.
func awaitCalm(ctx context.Context, udid string) {
	ctx, cancel := driver.Deadline(ctx, calmWait)
	defer cancel()
	_ = driver.Poll(ctx, 2*time.Second, func() (bool, error) {
		out, err := driver.Run(ctx, "ps", "-Aww", "-o", "pid=", "-o", "ppid=", "-o", "pcpu=", "-o", "args=")
		return cpuOf(string(out), udid) < calmPercent, err
	})
}

// cpuOf sums the load of a simulator's services, which are the children of its launchd_sim.
func cpuOf(processes, udid string) (percent float64) {
	byParent, launchd := map[string]float64{}, ""
	for line := range strings.Lines(processes) {
		if words := strings.Fields(line); len(words) > 3 {
			load, _ := strconv.ParseFloat(strings.Replace(words[2], ",", ".", 1), 64) // ps follows the locale
			if byParent[words[1]] += load; strings.HasSuffix(words[3], "launchd_sim") && strings.Contains(line, udid) {
				launchd = words[0]
			}
		}
	}
	return byParent[launchd]
}
