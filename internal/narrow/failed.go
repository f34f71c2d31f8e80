package narrow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"warden/affected"
	"warden/internal/history"
)

func keepFailed(suite Suite, platform string, chosen *affected.PlatformSelection, wanted func(affected.Flow) bool) error {
	runs, damaged, err := suite.History.List()
	if err != nil {
		return fmt.Errorf("--failed: %w", err)
	}
	if len(damaged) > 0 {
		suite.note("warning: --failed passes over %d record(s) that cannot be read; see `warden runs`", len(damaged))
	}
	failed, newest := lastFailures(runs, suite.Name, platform)
	if newest == "" {
		return fmt.Errorf("--failed: there is no finished run of %s on %s in %s\n  run it once without --failed", suite.Name, platform, suite.History.RunsDir())
	}
	if len(failed) == 0 {
		suite.note("nothing failed on %s in run %s", platform, newest)
	}
	Keep(chosen, func(flow affected.Flow) bool { return failed[flow.ID] != "" && wanted(flow) })
	for i, flow := range chosen.Flows {
		if run := failed[flow.ID]; run != "" {
			chosen.Flows[i].Reasons = []affected.Reason{{Kind: "failed", Detail: "it did not pass in run " + run}}
		}
		delete(failed, flow.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(failed)) {
		why := "it is no longer among the " + suite.Noun + "s"
		if slices.Contains(chosen.Skipped, id) {
			why = "the other flags leave it out"
		}
		suite.note("warning: %s did not pass in run %s, but %s", id, failed[id], why)
	}
	return nil
}

// lastFailures returns, by flow id, the run in which it did not pass, and the newest run that counts. A run that
// was killed or interrupted adds to the one before it, and an empty one is passed over: neither may hide a failure.
func lastFailures(runs []*history.Summary, suite, platform string) (failed map[string]string, newest string) {
	failed = map[string]string{}
	judged := map[string]bool{}
	for _, run := range runs {
		if run.Suite != suite || run.Status == history.Running {
			continue
		}
		results := slices.DeleteFunc(slices.Clone(run.Results), func(r history.Result) bool { return r.Platform != platform || r.Group })
		if newest == "" && (len(results) > 0 || run.Variants["platform"] == platform) {
			newest = run.ID
		}
		for _, result := range results {
			if id := strings.TrimPrefix(result.Path, suite+"/"); result.Status.Bad() && !judged[result.Path] {
				failed[id] = run.ID
			}
		}
		for _, result := range results {
			judged[result.Path] = true
		}
		if len(results) > 0 && run.Status != history.Aborted {
			break
		}
	}
	return failed, newest
}
