package report

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"warden/internal/events"
)

// maxReports is how many of the newest runs Durations looks at.
const maxReports = 30

// timings is the part of a report that Durations needs.
type timings struct {
	SchemaVersion   int
	Suite, Platform string
	Flows           []struct {
		ID       string
		Attempts []struct {
			Outcome    events.Outcome
			DurationMs int64
		}
	}
}

// Durations returns how long one start of each of the flows ids took, by the newest of the reports
// in the folder runs that has it run to its end. A red run may have stopped early, so it counts
// only for a flow that has no other. A report that cannot be read is passed over.
func Durations(runs, suite, platform string, ids []string) map[string]time.Duration {
	entries, _ := os.ReadDir(runs) // by name, which is by time
	known, open := map[string]time.Duration{}, map[string]bool{}
	for _, id := range ids {
		open[id] = true
	}
	for _, entry := range slices.Backward(entries[max(0, len(entries)-maxReports):]) {
		if len(open) == 0 {
			break
		}
		var past timings
		data, _ := os.ReadFile(filepath.Join(runs, entry.Name(), FileName))
		if json.Unmarshal(data, &past) != nil || past.SchemaVersion != SchemaVersion || past.Suite != suite || past.Platform != platform {
			continue
		}
		for _, flow := range past.Flows {
			for _, attempt := range slices.Backward(flow.Attempts) {
				took := time.Duration(max(1, attempt.DurationMs)) * time.Millisecond
				switch {
				case !open[flow.ID]:
				case attempt.Outcome == events.Green, attempt.Outcome == events.TimedOut:
					known[flow.ID] = took
					delete(open, flow.ID)
				case attempt.Outcome == events.Red:
					known[flow.ID] = max(known[flow.ID], took)
				}
			}
		}
	}
	return known
}
