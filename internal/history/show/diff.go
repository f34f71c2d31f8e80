package show

import (
	"fmt"
	"strings"

	"warden/internal/changes"
	"warden/internal/console"
	"warden/internal/history"
	"warden/internal/text"
)

// Diff prints what differs between two runs.
func Diff(out console.Output, base, compare *history.Run) error {
	p, diff := &page{out: out}, history.Diff(base, compare)
	side := func(label string, run *history.Summary) []cell {
		return []cell{
			styled(dim, label), styled(plain, run.ID), statusCell(run.Status), styled(plain, title(run)),
			styled(cyan, run.Branch), styled(dim, history.ShortCommit(run.Commit)),
		}
	}
	p.table("", nil, [][]cell{side("from", base.Summary()), side("to", compare.Summary())})
	empty := p.text.Len()
	_, now := compare.Worst()
	section := func(s style, label string, paths []string) {
		var rows [][]cell
		for _, path := range paths {
			row := []cell{nil, styled(plain, path)}
			if t := now[path]; t != nil {
				row = []cell{statusCell(t.Status), styled(plain, path), noteCell(t)}
			}
			rows = append(rows, row)
		}
		if len(rows) > 0 {
			p.heading(s, fmt.Sprintf("%s (%d)", label, len(rows)))
			p.table("  ", nil, rows)
		}
	}
	section(bold+";"+red, "Newly failed", diff.NewlyFailed)
	section(bold+";"+yellow, "Still failing", diff.StillFailing)
	section(bold+";"+green, "Fixed", diff.Fixed)
	section(bold, "Added", diff.Added)
	section(bold, "Removed", diff.Removed)
	p.durations(diff.Durations)
	if p.text.Len() == empty {
		p.heading(plain, "No differences")
	}
	return p.flush()
}

func (p *page) durations(changed []history.DurationChange) {
	var rows [][]cell
	for _, d := range changed {
		change := styled(yellow, "+"+history.Elapsed(d.ToMs-d.FromMs))
		if d.ToMs < d.FromMs {
			change = styled(green, "-"+history.Elapsed(d.FromMs-d.ToMs))
		}
		rows = append(rows, []cell{styled(plain, d.Path), elapsedCell(d.FromMs).add(dim, " → "+history.Elapsed(d.ToMs)), change})
	}
	if len(rows) > 0 {
		p.heading(bold, fmt.Sprintf("Slower or faster (%d)", len(rows)))
		p.table("  ", nil, rows)
	}
}

// Repro prints what a run knew of a test, to stand above the command that reruns it.
func Repro(out console.Output, r history.Reproduction) error {
	p := &page{out: out}
	p.line(statusCell(r.Status).add(plain, "  ").add(bold, r.Test).add(plain, "  "+variantWords(r.Variants)))
	facts := [][2]string{
		{"run", r.Run}, {"commit", r.Commit}, {"env", strings.Join(history.Pairs(r.Env), " ")},
		{"secrets", strings.Join(r.Secrets, " ")}, {"services", strings.Join(r.Services, ", ")},
	}
	for _, artifact := range r.Artifacts {
		facts = append(facts, [2]string{"artifact", artifact})
	}
	p.facts(facts...)
	if r.LogTail != "" {
		p.quote(r.LogTail)
	}
	if strings.Contains(r.Command, "***") {
		p.line(styled(yellow, "  A secret in the command was recorded as ***; put its value back."))
	}
	p.line(nil)
	return p.flush()
}

// Changes prints the changed files, with where each change is.
func Changes(out console.Output, list *changes.List) error {
	p := &page{out: out}
	p.table("", nil, [][]cell{
		{styled(dim, "base"), styled(plain, list.Base).add(dim, " (merge base "+history.ShortCommit(list.MergeBase)+")")},
		{styled(dim, "head"), styled(plain, history.ShortCommit(list.Head))},
		{styled(dim, "root"), styled(plain, list.Root)},
	})
	var rows [][]cell
	for _, file := range list.Files {
		s := map[string]style{"added": green, "deleted": red, "modified": yellow}[file.Status]
		rows = append(rows, []cell{styled(s, file.Status), styled(dim, file.Source), styled(plain, file.Path)})
	}
	if len(rows) > 0 {
		p.line(nil)
		p.table("", []string{"STATUS", "SOURCE", "FILE"}, rows)
	}
	p.heading(dim, text.Plural(len(rows), "changed file"))
	return p.flush()
}
