package ios

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"warden/devices/internal/driver"
)

const runtimePrefix = "com.apple.CoreSimulator.SimRuntime.iOS-"

// listing is the output of `simctl list -j`.
type listing struct {
	DeviceTypes []deviceType           `json:"devicetypes"`
	Runtimes    []runtime              `json:"runtimes"`
	Devices     map[string][]simulator `json:"devices"` // by runtime identifier
}

type deviceType struct {
	Identifier string `json:"identifier"`
	Name       string `json:"name"`
}

type runtime struct {
	Identifier  string       `json:"identifier"`
	Version     string       `json:"version"`
	Build       string       `json:"buildversion"`
	IsAvailable bool         `json:"isAvailable"`
	DeviceTypes []deviceType `json:"supportedDeviceTypes"` // older Xcodes leave it out
}

type simulator struct {
	UDID              string `json:"udid"`
	Name              string `json:"name"`
	State             string `json:"state"`
	IsAvailable       bool   `json:"isAvailable"`
	AvailabilityError string `json:"availabilityError"`
	DeviceType        string `json:"deviceTypeIdentifier"`
	DataPath          string `json:"dataPath"`
	LastBootedAt      string `json:"lastBootedAt"`
}

func simctl(ctx context.Context, args ...string) ([]byte, error) {
	out, err := driver.Run(ctx, "xcrun", append([]string{"simctl"}, args...)...)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, &driver.MissingToolError{Tool: "xcrun", Fix: "iOS simulators need a Mac with Xcode: install it from the App Store"}
	case says(err, `unable to find utility "simctl"`), says(err, "invalid active developer path"):
		return nil, &driver.MissingToolError{Tool: "simctl", Fix: "install Xcode, then run: sudo xcode-select --switch /Applications/Xcode.app"}
	}
	return out, err
}

// says matches a failure by its reason, as the codes differ between Xcodes.
func says(err error, reason string) bool {
	var tool *driver.ToolError
	return errors.As(err, &tool) && strings.Contains(tool.Output, reason)
}

func (d *Driver) list(ctx context.Context) (*listing, error) {
	ctx, cancel := driver.Deadline(ctx, d.limits.Call)
	defer cancel()
	out, err := simctl(ctx, "list", "-j")
	if err != nil {
		return nil, err
	}
	return parseListing(out)
}

func parseListing(out []byte) (*listing, error) {
	// The first run after an Xcode update prints notices ahead of the document.
	var l listing
	if err := json.Unmarshal(out[max(0, bytes.IndexByte(out, '{')):], &l); err != nil {
		return nil, fmt.Errorf("reading the output of xcrun simctl list: %w", err)
	}
	return &l, nil
}

// runtimeVersion returns "26.1" for iOS-26-1. It reads the identifier because that is all that
// a device has: its runtime may be removed, or patched to 26.1.1 under the same identifier.
func runtimeVersion(identifier string) (version string, isIOS bool) {
	version, isIOS = strings.CutPrefix(identifier, runtimePrefix)
	return strings.ReplaceAll(version, "-", "."), isIOS
}

// profile returns the canonical profile of a device type.
func (l *listing) profile(identifier string) string {
	for _, t := range l.DeviceTypes {
		if t.Identifier == identifier {
			return driver.Slug(t.Name)
		}
	}
	return driver.Slug(identifier[strings.LastIndexByte(identifier, '.')+1:])
}

// find returns an iOS simulator and its runtime's version.
func (l *listing) find(udid string) (sim simulator, version string, found bool) {
	for identifier, sims := range l.Devices {
		if version, isIOS := runtimeVersion(identifier); isIOS {
			for _, sim := range sims {
				if sim.UDID == udid {
					return sim, version, true
				}
			}
		}
	}
	return simulator{}, "", false
}

// named returns the UDIDs of the simulators that have a name.
func (l *listing) named(name string) []string {
	var udids []string
	for _, sims := range l.Devices {
		for _, sim := range sims {
			if sim.Name == name {
				udids = append(udids, sim.UDID)
			}
		}
	}
	return udids
}
