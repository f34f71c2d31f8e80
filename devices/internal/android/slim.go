package android

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"warden/devices/internal/driver"
)

// slimGroups are the settings and packages that slimming turns off. Never add Google Play services
// (com.google.android.gms, com.google.android.gsf), a WebView or a keyboard: apps fail without them.
// Chrome stays too, as it is the WebView on Android 7 to 9.
var slimGroups = []driver.SlimGroup{
	{Name: "animations", Members: "window_animation_scale transition_animation_scale animator_duration_scale"},
	{Name: "apps", Members: `com.google.android.youtube com.google.android.apps.youtube.music com.google.android.videos
		com.google.android.music com.google.android.gm com.google.android.apps.maps com.google.android.apps.docs
		com.google.android.apps.tachyon com.google.android.apps.wellbeing`},
	{Name: "siri", Members: "com.google.android.googlequicksearchbox com.google.android.as"},
	{Name: "pickers", Members: "com.google.android.apps.photos com.google.android.calendar"},
	{Name: "store", Members: "com.android.vending"},
}

func isPackage(name string) bool { return strings.Contains(name, ".") }

// Slim turns off animations and Google's apps, and reports what the device says afterwards. An
// emulator is read-only, so its next boot undoes this.
func (d *Driver) Slim(ctx context.Context, id string, keep []string) (driver.SlimResult, error) {
	if err := errors.Join(driver.CheckKeep(keep), d.store.MustOwn(id)); err != nil {
		return driver.SlimResult{}, err
	}
	adb, err := d.reach(id)
	if err != nil {
		return driver.SlimResult{}, err
	}
	limited, cancel := driver.Deadline(ctx, d.limits.Install)
	defer cancel()
	switches, err := readSlim(limited, adb, id, keep)
	var refusals []error
	for _, s := range switches {
		if s.Off != s.WantOff {
			_, refusal := adb.run(limited, id, switchCommand(s)...)
			refusals = append(refusals, refusal)
		}
	}
	if len(refusals) > 0 {
		switches, err = readSlim(limited, adb, id, keep)
	}
	if err != nil {
		return driver.SlimResult{}, d.blame(ctx, id, err)
	}
	result, err := driver.Report(switches, false)
	if err != nil {
		err = errors.Join(err, errors.Join(refusals...))
	}
	return result, err
}

// Restore turns on everything that Slim can turn off.
func (d *Driver) Restore(ctx context.Context, id string) (driver.SlimResult, error) {
	return d.Slim(ctx, id, driver.SlimGroups())
}

func switchCommand(s driver.Switch) []string {
	switch {
	case isPackage(s.Name) && s.WantOff:
		return []string{"shell", "pm", "disable-user", "--user", "0", s.Name}
	case isPackage(s.Name):
		return []string{"shell", "pm", "enable", "--user", "0", s.Name}
	case s.WantOff:
		return []string{"shell", "settings", "put", "global", s.Name, "0"}
	}
	return []string{"shell", "settings", "put", "global", s.Name, "1"}
}

// readSlim leaves out the packages that the system image does not have.
func readSlim(ctx context.Context, adb adb, id string, keep []string) ([]driver.Switch, error) {
	var lists [3][]string
	for i, command := range []string{"pm list packages -d", "pm list packages -e", "settings list global"} {
		out, err := adb.run(ctx, id, "shell", command)
		if err != nil {
			return nil, err
		}
		if lists[i] = strings.Fields(string(out)); i > 0 && len(lists[i]) == 0 {
			return nil, fmt.Errorf("%s printed nothing", command)
		}
	}
	disabled, enabled, settings := lists[0], lists[1], lists[2]
	var switches []driver.Switch
	for _, s := range driver.Switches(slimGroups, keep) {
		s.Off = slices.Contains(disabled, "package:"+s.Name) || isZero(settings, s.Name)
		if s.Off || !isPackage(s.Name) || slices.Contains(enabled, "package:"+s.Name) {
			switches = append(switches, s)
		}
	}
	return switches, nil
}

// isZero looks a setting up among lines of NAME=VALUE. One that is not set is 1.
func isZero(settings []string, name string) bool {
	return slices.ContainsFunc(settings, func(line string) bool {
		value, found := strings.CutPrefix(line, name+"=")
		scale, err := strconv.ParseFloat(value, 64)
		return found && err == nil && scale == 0
	})
}
