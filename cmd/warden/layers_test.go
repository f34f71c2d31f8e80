package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// stages is the way that data goes. A package depends on none of a later stage.
var stages = [][]string{
	{"config", "importgraph"},
	{"flows"},
	{"affected"},
	{"devices"},
	{"lease"},
	{"internal/gate"},
	{"internal/launch"},
	{"internal/e2e", "internal/batch"},
}

var (
	// readers show events and records, and so must not be able to start a flow in their own process.
	readers = []string{
		"internal/events", "internal/console", "internal/report", "internal/ndjson", "internal/record", "internal/junit",
		"internal/history", "internal/history/show", "internal/tui", "internal/viewer", "internal/tap", "internal/tap/live",
		"internal/mcp", "internal/share",
	}
	unshipped = []string{
		"internal/standin", "internal/wardentest", "internal/history/historytest", "internal/lab/labtest",
		"internal/labdb/pgtest", "lease/internal/storetest", "internal/schemagen",
	}
)

// A listed package names what it imports, and all that it depends on. This module's have no "warden/" in front.
type listed struct{ imports, deps []string }

func listPackages(t *testing.T) map[string]listed {
	t.Helper()
	list := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "warden/...")
	var stderr strings.Builder
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	names := func(field string) []string {
		return strings.Fields(strings.ReplaceAll(" "+field, " warden/", " "))
	}
	packages := map[string]listed{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(line, ";")
		packages[names(fields[0])[0]] = listed{names(fields[1]), names(fields[2])}
	}
	return packages
}

func TestImportsGoOneWay(t *testing.T) {
	packages := listPackages(t)
	forbid := func(why string, from []string, to ...string) {
		t.Helper()
		for _, name := range slices.Concat(from, to) {
			if _, ok := packages[name]; !ok {
				t.Errorf("a rule names %s, which is no package", name)
			}
		}
		for _, name := range from {
			for _, banned := range to {
				for _, through := range packages[name].imports {
					if through == banned || slices.Contains(packages[through].deps, banned) {
						t.Errorf("%s reaches %s by importing %s, but %s", name, banned, through, why)
					}
				}
			}
		}
	}
	for i, stage := range stages {
		forbid("data goes one way", stage, slices.Concat(stages[i+1:]...)...)
	}
	forbid("the graph knows nothing of git or the config", []string{"importgraph"}, "config", "internal/git")
	forbid("leasing and running know nothing of selection", []string{"devices", "lease", "internal/gate"}, "affected", "flows")
	forbid("readers run nothing", readers, "internal/gate", "internal/runner")
	forbid("that is not for the binary", []string{"cmd/warden"}, append(unshipped, "testing")...)
	for _, banned := range []string{"internal/gate", "internal/runner"} {
		if slices.Contains(packages["cmd/warden"].imports, banned) {
			t.Errorf("cmd/warden imports %s; a command reaches it through internal/launch", banned)
		}
	}
}
