// Package explain prints a selection for people.
package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"warden/affected"
	"warden/internal/text"
)

// maxListed bounds the reasons of one kind that are printed for a flow, and the unresolved imports. --json has them all.
const maxListed = 5

// A page gathers lines, in which names from the user's files stay text, to be written at once.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(text.Line(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) writeTo(w io.Writer) { _, _ = io.WriteString(w, p.String()) }

// Platforms returns a result's platforms in the order in which they are shown.
func Platforms[T any](byPlatform map[string]*T) []string {
	return slices.DeleteFunc([]string{"ios", "android", "web"}, func(platform string) bool { return byPlatform[platform] == nil })
}

// Write prints one platform's flows, each with its reasons and their chains.
func Write(w io.Writer, selection *affected.Selection, platform string) {
	p := selection.Platforms[platform]
	var out page
	out.flows(platform, source(selection, p), p)
	if len(p.Skipped) > 0 {
		out.line("  skipped: %s", strings.Join(p.Skipped, ", "))
	}
	for _, file := range Unreached(p) {
		out.line("  reached no flow: %s", file)
	}
	out.unresolved(p.Unresolved)
	out.writeTo(w)
}

// WriteWhy prints the flows that one file selects, on each platform.
func WriteWhy(w io.Writer, selection *affected.Selection) {
	var out page
	for _, platform := range Platforms(selection.Platforms) {
		p := selection.Platforms[platform]
		out.flows(platform, "", p)
		for _, file := range Unreached(p) {
			out.line("  reached no flow: %s", file)
		}
	}
	out.writeTo(w)
}

func (p *page) flows(platform, source string, selected *affected.PlatformSelection) {
	p.line("%s  %d of %d flow(s)  %s", platform, len(selected.Flows), len(selected.Flows)+len(selected.Skipped), source)
	for _, flow := range selected.Flows {
		p.line("  ● %s  %s", flow.ID, map[bool]string{true: "required", false: "optional"}[flow.Required])
		p.reasons(flow.Reasons)
	}
}

func source(selection *affected.Selection, p *affected.PlatformSelection) string {
	switch {
	case selection.Base != "":
		return fmt.Sprintf("(base %s, %d changed file(s))", selection.Base, len(selection.Changed))
	case len(selection.Changed) > 0 || len(p.Flows) == 0:
		return fmt.Sprintf("(%d changed file(s))", len(selection.Changed))
	}
	return ""
}

func (p *page) reasons(reasons []affected.Reason) {
	for len(reasons) > 0 {
		kind := reasons[0].Kind
		count := slices.IndexFunc(reasons, func(reason affected.Reason) bool { return reason.Kind != kind })
		if count < 0 {
			count = len(reasons)
		}
		for _, reason := range reasons[:min(count, maxListed)] {
			p.line("      %-8s %s", kind, withNote(reason.File, describe(reason)))
			if len(reason.Chain) > 1 || reason.Declarations != nil {
				p.line("               %s", chain(reason))
			}
		}
		if count > maxListed {
			p.line("      %-8s … and %d more", kind, count-maxListed)
		}
		reasons = reasons[count:]
	}
}

func chain(reason affected.Reason) string {
	steps := slices.Clone(reason.Chain)
	for i, names := range reason.Declarations {
		if len(names) > 0 {
			steps[i] += " {" + strings.Join(names, " → ") + "}"
		}
	}
	return strings.Join(steps, " → ")
}

func describe(reason affected.Reason) string {
	switch {
	case reason.Detail != "":
		return reason.Detail
	case reason.Kind == "import" && len(reason.Chain) == 1:
		return "an entry"
	case reason.Kind == "unmapped":
		return "it has no entries or paths"
	}
	return ""
}

func withNote(file, note string) string {
	if file == "" || note == "" {
		return file + note
	}
	return file + "  (" + note + ")"
}

// Unreached returns the changed files that no flow reaches, each with its note.
func Unreached(p *affected.PlatformSelection) []string {
	files := make([]string, len(p.Unreached))
	for i, file := range p.Unreached {
		files[i] = withNote(file, p.Notes[file])
	}
	return files
}

// WriteIDs prints each flow that is selected on any platform, once and on its own line.
func WriteIDs(w io.Writer, selection *affected.Selection) {
	var out page
	printed := map[string]bool{}
	for _, platform := range Platforms(selection.Platforms) {
		for _, flow := range selection.Platforms[platform].Flows {
			if !printed[flow.ID] {
				printed[flow.ID] = true
				out.line("%s", flow.ID)
			}
		}
	}
	out.writeTo(w)
}

// Gaps returns the changed files that reach no flow on some platform, each once and with its note.
func Gaps(selection *affected.Selection) []string {
	var files []string
	for _, p := range selection.Platforms {
		files = append(files, Unreached(p)...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// WriteNotes prints each line after a label, as warnings and gaps are shown beside a result.
func WriteNotes(w io.Writer, label string, lines []string) {
	for _, line := range lines {
		fmt.Fprintf(w, "%s: %s\n", label, text.Line(line))
	}
}
