package history

// A change of duration is reported when it is more than both of these.
const (
	minChangeMs      = 100
	minChangePercent = 20
)

// Comparison is what differs between two runs. Its lists hold paths, in the order of the runs' tests.
type Comparison struct {
	Base         string           `json:"base"`
	Compare      string           `json:"compare"`
	NewlyFailed  []string         `json:"newlyFailed"`
	Fixed        []string         `json:"fixed"`
	StillFailing []string         `json:"stillFailing"`
	Added        []string         `json:"added"`
	Removed      []string         `json:"removed"`
	Durations    []DurationChange `json:"durations"`
}

// DurationChange is a test that passed in both runs, at a markedly different speed.
type DurationChange struct {
	Path   string `json:"path"`
	FromMs int64  `json:"fromMs"`
	ToMs   int64  `json:"toMs"`
}

// Diff compares two runs by path. In a merged run the worst leg stands for its path.
func Diff(base, compare *Run) Comparison {
	c := Comparison{
		Base: base.ID, Compare: compare.ID, NewlyFailed: []string{}, Fixed: []string{}, StillFailing: []string{},
		Added: []string{}, Removed: []string{}, Durations: []DurationChange{},
	}
	oldPaths, before := base.Worst()
	paths, after := compare.Worst()
	for _, path := range paths {
		switch from, to := before[path], after[path]; {
		case from == nil:
			c.Added = append(c.Added, path)
		case from.Status.Bad() && to.Status.Bad():
			c.StillFailing = append(c.StillFailing, path)
		case to.Status.Bad():
			c.NewlyFailed = append(c.NewlyFailed, path)
		case from.Status.Bad() && to.Status != Running:
			c.Fixed = append(c.Fixed, path)
		case from.timed() && to.timed():
			change := max(to.Duration()-from.Duration(), from.Duration()-to.Duration())
			if change > minChangeMs && 100*change > minChangePercent*from.Duration() {
				c.Durations = append(c.Durations, DurationChange{path, from.Duration(), to.Duration()})
			}
		}
	}
	for _, path := range oldPaths {
		if after[path] == nil {
			c.Removed = append(c.Removed, path)
		}
	}
	return c
}

func (t *Test) timed() bool { return t.Status == Passed && !t.Cached && t.DurationMs != nil }

// Worst returns the run's paths in order, and the worst leg of each.
func (r *Run) Worst() (paths []string, tests map[string]*Test) {
	tests = make(map[string]*Test, len(r.Tests))
	for i := range r.Tests {
		t := &r.Tests[i]
		other := tests[t.Path]
		if other == nil {
			paths = append(paths, t.Path)
		}
		if other == nil || r.worstFirst(t, other) < 0 {
			tests[t.Path] = t
		}
	}
	return paths, tests
}
