package android

import (
	"context"
	"strconv"
	"strings"

	"warden/devices/internal/driver"
)

// findADB is findSDK for what needs no emulator: a machine that only has phones has none.
func findADB() (sdk, error) {
	program, _ := findTool("platform-tools", "adb")
	if program == "" {
		return sdk{}, missing("platform-tools", "adb")
	}
	return sdk{adb: adb(program)}, nil
}

// isPhone takes whatever is not a local emulator for someone's phone, which warden must leave as it is.
func isPhone(serial string) bool { return portOf(serial) == 0 }

// describePhone completes a device that is a phone, with the fix for a state in which it cannot be used.
func (d *Driver) describePhone(ctx context.Context, adb adb, phone driver.Device, state string) driver.Device {
	phone.Physical = true
	switch {
	case state == stateOnline:
		ctx, cancel := driver.Deadline(ctx, d.limits.Probe/10) // a hung phone must not hold up the list
		defer cancel()
		if level, err := adb.number(ctx, phone.ID, "getprop", "ro.build.version.sdk"); err == nil {
			phone.Runtime = strconv.Itoa(level)
		}
	case state == "unauthorized", state == "authorizing":
		phone.State, phone.Note = driver.Unauthorized, `unlock it and accept "Allow USB debugging?"`
	case strings.HasPrefix(state, "no permissions"):
		phone.State, phone.Note = driver.Unavailable, "no permissions; add a udev rule for it (Debian: android-sdk-platform-tools-common) and join the group plugdev"
	case state == "offline", state == "connecting":
		phone.State, phone.Note = driver.Unavailable, state+"; plug it in again, or run `adb reconnect offline`"
	default:
		phone.State, phone.Note = driver.Unavailable, state+"; start Android on it"
	}
	return phone
}
