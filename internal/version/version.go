// Package version says which warden this is.
package version

import (
	"runtime"
	"runtime/debug"
)

// Number is the release. `make dist VERSION=…` sets it through the linker.
var Number = "0.1.0"

// Info is the document of `warden version --json`.
type Info struct {
	SchemaVersion int    `json:"schemaVersion"`
	Version       string `json:"version"`
	Commit        string `json:"commit,omitempty"`
	Go            string `json:"go"`
	OS            string `json:"os"`
	Arch          string `json:"arch"`
}

// Current describes the running binary. It has a commit only if it was built in a git checkout.
func Current() Info {
	info := Info{SchemaVersion: 1, Version: Number, Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				info.Commit = setting.Value
			}
		}
	}
	return info
}
