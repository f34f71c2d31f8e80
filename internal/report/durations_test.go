package report

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"warden/internal/wardentest"
)

func TestDurationsComeFromTheNewestFullRun(t *testing.T) {
	run := func(platform, flows string) string {
		return `{"schemaVersion": 1, "suite": "s", "platform": "` + platform + `", "flows": [` + flows + `]}`
	}
	flow := func(id, outcome string, ms int) string {
		return fmt.Sprintf(`{"id": %q, "attempts": [{"outcome": %q, "durationMs": %d}]}`, id, outcome, ms)
	}
	dir := t.TempDir()
	wardentest.WriteFiles(t, dir, map[string]string{
		"1/" + FileName: run("ios", flow("a", "passed", 1)+","+flow("b", "passed", 90)),
		"2/" + FileName: run("ios", flow("a", "timeout", 20)+","+flow("b", "failed", 2)+","+flow("c", "failed", 3)+","+flow("d", "stopped", 4)),
		"3/" + FileName: run("web", flow("a", "passed", 500)),
		"4/" + FileName: `{"schemaVersion": 1, "sui`,
		"5/logs/killed": "",
	})
	want := map[string]time.Duration{"a": 20 * time.Millisecond, "b": 90 * time.Millisecond, "c": 3 * time.Millisecond}
	if got := Durations(dir, "s", "ios", []string{"a", "b", "c", "d"}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
