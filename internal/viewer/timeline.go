package viewer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"warden/internal/history"
)

// A timeline places a run's attempts by device. Lengths are percentages, so it fits any window.
type timeline struct {
	Lanes  []lane
	Ticks  []tick
	States []state // those that occur, for the legend
}

type lane struct {
	Name, Title string
	Bars        []bar
}

type bar struct {
	X, Width          string
	State             state
	Label, Title, URL string
}

type tick struct{ X, Label string }

func timelineOf(run *history.Run) timeline {
	lanes := run.Timeline()
	var end int64
	for _, l := range lanes {
		for _, span := range l.Spans {
			end = max(end, span.StartMs+span.DurationMs)
		}
	}
	// A merged run's duration is the sum of its legs', which may have run side by side.
	if run.Merged == nil {
		end = max(end, run.DurationMs)
	}
	t := timeline{Ticks: ticksUpTo(end)}
	for _, l := range lanes {
		drawn := lane{Name: l.Name, Title: strings.Join([]string{l.Name, l.UDID, l.Origin}, " ")}
		if l.Origin != "" {
			drawn.Name = legName(run, l.Origin) + " · " + l.Name
		}
		for _, span := range l.Spans {
			b := barOf(run, l, span, end)
			drawn.Bars = append(drawn.Bars, b)
			if !slices.Contains(t.States, b.State) {
				t.States = append(t.States, b.State)
			}
		}
		t.Lanes = append(t.Lanes, drawn)
	}
	slices.SortFunc(t.States, func(a, b state) int { return a.rank() - b.rank() })
	return t
}

func barOf(run *history.Run, l history.Lane, span history.Span, end int64) bar {
	const thinnest = 300 // parts of the whole width
	b := bar{
		X: percent(span.StartMs, end), Width: percent(max(span.DurationMs, end/thinnest, 1), end), State: state(span.Status),
		Label: shortPath(run.SuiteName(), span.Path),
		URL:   withParams(testURL(run.ID, span.Path), "leg", l.Origin, "attempt", strconv.Itoa(span.Attempt+1)),
	}
	b.Title = fmt.Sprintf("%s: %s, %s", b.Label, cmp.Or(span.Outcome, string(span.Status)), history.Elapsed(span.DurationMs))
	const labelled = 25 // a bar under this part of the width has no room for a name
	if span.DurationMs < end/labelled {
		b.Label = ""
	}
	return b
}

// ticksUpTo returns a few round times, in milliseconds, that leave room for their labels.
func ticksUpTo(end int64) (ticks []tick) {
	const most, second, minute, hour = 6, 1000, 60_000, 3_600_000
	step := (end/most/hour + 1) * hour
	steps := []int64{10, 50, 100, 200, 500, second, 2 * second, 5 * second, 10 * second, 15 * second, 30 * second,
		minute, 2 * minute, 5 * minute, 10 * minute, 30 * minute}
	if at := slices.IndexFunc(steps, func(s int64) bool { return s*most >= end }); at >= 0 {
		step = steps[at]
	}
	round := strings.NewReplacer(".0s", "s", "m00s", "m", "h00m", "h")
	ticks = append(ticks, tick{"0", "0"})
	for at := step; at < end-end/12; at += step {
		ticks = append(ticks, tick{percent(at, end), round.Replace(history.Elapsed(at))})
	}
	return ticks
}

// shortPath leaves out the suite, where the page names it already.
func shortPath(suite, path string) string { return strings.TrimPrefix(path, suite+"/") }

// legName tells a merged run's legs apart by their shard and the variants that differ, else by id.
func legName(run *history.Run, origin string) string {
	if run.Merged == nil {
		return origin
	}
	var words []string
	for _, leg := range run.Merged.Runs {
		if leg.ID != origin {
			continue
		}
		for _, pair := range history.Pairs(leg.Variants) {
			if key, value, _ := strings.Cut(pair, "="); run.Variants[key] != value {
				words = append(words, value)
			}
		}
		if leg.Warden != nil && leg.Warden.Shard != nil {
			words = append(words, fmt.Sprintf("shard %d/%d", leg.Warden.Shard.Index, leg.Warden.Shard.Count))
		}
	}
	return cmp.Or(strings.Join(words, " "), origin)
}
