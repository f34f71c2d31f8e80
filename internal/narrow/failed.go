package narrow

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"warden/affected"
	"warden/internal/history"
	"warden/internal/mask"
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
	unmask(failed, suite.Flows)
	// A flow that is gone never passes, so it is named only while its failure is news.
	maps.DeleteFunc(failed, func(id, run string) bool {
		return run != newest && !slices.ContainsFunc(suite.Flows, func(flow affected.Flow) bool { return flow.ID == id })
	})
	if len(failed) == 0 {
		suite.note("nothing failed on %s, as of run %s", platform, newest)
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

// unmask replaces each id that was recorded with a secret masked by every job that it may stand for.
func unmask(failed map[string]string, flows []affected.Flow) {
	for id, run := range maps.Clone(failed) {
		if !strings.Contains(id, mask.Stars) {
			continue
		}
		// Jobs that read the same once masked are numbered.
		name := regexp.MustCompile(` \(\d+\)$`).ReplaceAllString(id, "")
		pattern, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(name), regexp.QuoteMeta(mask.Stars), ".+") + "$")
		for _, flow := range flows {
			if err == nil && pattern.MatchString(flow.ID) {
				delete(failed, id)
				failed[flow.ID] = run
			}
		}
	}
}

// lastFailures returns, by flow id, the run in which it last did not pass, and the newest run that counts. Each flow's
// own newest result decides, so a run that left it out, by a filter, a shard or a kill, does not hide its failure.
func lastFailures(runs []*history.Summary, suite, platform string) (failed map[string]string, newest string) {
	failed = map[string]string{}
	judgedIn := map[string]string{} // by flow id
	for _, run := range runs {
		// A merge of several suites names none.
		if run.Suite != suite && (run.Suite != "" || run.Merged == nil) || run.Status == history.Running {
			continue
		}
		results := slices.DeleteFunc(slices.Clone(run.Results), func(r history.Result) bool {
			return r.Platform != platform || r.Group || r.Status == history.Skipped || !strings.HasPrefix(r.Path, suite+"/")
		})
		if newest == "" && (len(results) > 0 || run.Suite == suite && run.Variants["platform"] == platform) {
			newest = run.ID
		}
		for _, result := range results {
			id := strings.TrimPrefix(result.Path, suite+"/")
			judgedIn[id] = cmp.Or(judgedIn[id], run.ID)
			// A merged run sorts below its later legs, and its worst leg decides.
			if result.Status.Bad() && (judgedIn[id] == run.ID || run.HasLeg(judgedIn[id])) {
				failed[id] = run.ID
			}
		}
	}
	return failed, newest
}
