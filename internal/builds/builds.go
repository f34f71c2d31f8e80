// Package builds finds or makes a project's app, keeps it between worktrees, and installs it.
package builds

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"warden/config"
	"warden/devices"
)

// Request names one project's app on one platform.
type Request struct {
	Home     string
	Config   *config.Config
	Project  *config.Project
	Platform string
	Log      io.Writer                     // takes the output of the commands; may be nil
	Progress func(string)                  // may be nil
	Track    func(pid int) (func(), error) // records a command's process group before it runs; may be nil
}

// Build is an app that is ready to install.
type Build struct {
	Paths                  []string
	Hash, Source, BundleID string
}

func (r Request) given() (paths []string) {
	apps := r.Project.App.IOS
	if r.Platform == "android" {
		apps = r.Project.App.Android
	}
	for _, app := range apps {
		if !filepath.IsAbs(app) {
			app = filepath.Join(r.Config.Dir, app)
		}
		paths = append(paths, app)
	}
	return paths
}

// Check finds the mistakes that can be known before anything runs.
func Check(r Request) error {
	if len(r.given()) == 0 {
		return fmt.Errorf("project %q has no app.%s; set it to the path of the built app", r.Project.Name, r.Platform)
	}
	_, err := hashApps(r.given())
	return err
}

// Ensure returns the project's build.
func Ensure(_ context.Context, r Request) (Build, error) {
	hash, err := hashApps(r.given())
	return Build{Paths: r.given(), Hash: hash, Source: "app"}, err
}

// Install puts a build on a device.
func Install(ctx context.Context, _ string, driver devices.Driver, deviceID string, build Build) (skipped bool, err error) {
	for _, app := range build.Paths {
		if err := driver.Install(ctx, deviceID, app); err != nil {
			return false, fmt.Errorf("installing %s: %w", filepath.Base(app), err)
		}
	}
	return false, nil
}
