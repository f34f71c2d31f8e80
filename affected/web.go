package affected

import (
	"slices"

	"warden/flows"
)

// findWeb returns nil unless the suite has built-in web flows: it runs on web, and names no runner there.
func (q *query) findWeb() *flows.Web {
	run := q.Suite.RunOn("web")
	if len(run.Runner) > 0 || q.Suite.Platform != "web" && run.BaseURL == "" && !slices.Contains(q.Platforms, "web") {
		return nil
	}
	native := len(q.Suite.RunOn("ios").Runner)+len(q.Suite.RunOn("android").Runner) > 0
	return &flows.Web{ModulesDir: q.abs(run.Modules()), Hooks: run.HooksJSON(), Shared: native}
}
