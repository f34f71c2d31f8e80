// Package devices drives iOS simulators, Android emulators and headless browsers through one interface.
//
// A driver does not decide who may use a device; package lease does. Every call has a deadline
// of its own, and is safe from many goroutines and processes at once.
package devices

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"warden/devices/internal/android"
	"warden/devices/internal/driver"
	"warden/devices/internal/ios"
	"warden/devices/internal/web"
)

type (
	// Spec says what kind of device is wanted. An empty field means the platform's default.
	Spec = driver.Spec
	// Device is one simulator, emulator, phone or browser.
	Device = driver.Device
	// State is where a device is between off and usable.
	State = driver.State
	// DeadError says that a device is gone or does not answer.
	DeadError = driver.DeadError
	// SpecError says that a profile or runtime does not exist, and lists those that do.
	SpecError = driver.SpecError
)

// The states of a device.
const (
	Booted       = driver.Booted
	Booting      = driver.Booting
	Shutdown     = driver.Shutdown
	Unavailable  = driver.Unavailable
	Unauthorized = driver.Unauthorized
	Unpaired     = driver.Unpaired
)

// Driver works the devices of one platform.
type Driver interface {
	// List returns every device, owned or not.
	List(ctx context.Context) ([]Device, error)
	// Resolve fills in defaults and canonical names. A device matches spec when its Profile and
	// Runtime equal the result's.
	Resolve(ctx context.Context, spec Spec) (Spec, error)
	// Create makes an owned device, shut down.
	Create(ctx context.Context, spec Spec) (Device, error)
	// Boot returns once the device is usable, at once if it already is. The device outlives this process.
	Boot(ctx context.Context, id string) (Device, error)
	// Health returns a *DeadError when the device is gone or unusable.
	Health(ctx context.Context, id string) error
	// Install puts a built app on a booted device.
	Install(ctx context.Context, id, appPath string) error
	// Screenshot writes a PNG of what the device shows.
	Screenshot(ctx context.Context, id, pngPath string) error
	// Shutdown returns once the device is off, at once if it already is.
	Shutdown(ctx context.Context, id string) error
}

// Resetter is a Driver that can cheaply clear what one flow left for the next.
type Resetter interface {
	// Reset clears the cookies and storage of every origin and leaves one blank page.
	Reset(ctx context.Context, id string) error
}

// drivers lists the platforms. Each driver is given the folder for its records.
var drivers = []struct {
	platform string
	open     func(dir string) Driver
}{
	{"ios", func(dir string) Driver { return ios.WithPhones{Driver: ios.New(dir)} }},
	{"android", func(dir string) Driver { return android.New(dir) }},
	{"web", func(dir string) Driver { return web.New(dir) }},
}

// Platforms returns the names that Open accepts.
func Platforms() []string {
	names := make([]string, len(drivers))
	for i, d := range drivers {
		names[i] = d.platform
	}
	return names
}

// Open returns the driver of a platform, with its records under home. It does no work: a missing
// SDK is an error, saying what to install, from the first call that needs it.
func Open(platform, home string) (Driver, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	for _, d := range drivers {
		if d.platform == platform {
			return d.open(filepath.Join(home, "devices", platform)), nil
		}
	}
	return nil, fmt.Errorf("unknown platform %q; choose from %s", platform, strings.Join(Platforms(), ", "))
}
