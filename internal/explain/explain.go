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

// maxReasons bounds the reasons of one kind that are printed for a flow. --json has them all.
const maxReasons = 5

// Platforms returns the selection's platforms in the order in which they are shown.
func Platforms(selection *affected.Selection) []string {
	return slices.DeleteFunc([]string{"ios", "android", "web"}, func(platform string) bool { return selection.Platforms[platform] == nil })
}

// Write prints one platform's flows, each with its reasons and their chains.
func Write(w io.Writer, selection *affected.Selection, platform string) {
	p := selection.Platforms[platform]
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.TrimRight(text.Line(fmt.Sprintf(format, args...)), " ") + "\n")
	}
	line("%s  %d of %d flow(s)  %s", platform, len(p.Flows), len(p.Flows)+len(p.Skipped), source(selection, p))
	for _, flow := range p.Flows {
		line("  ● %s  %s", flow.ID, map[bool]string{true: "required", false: "optional"}[flow.Required])
		writeReasons(line, flow.Reasons)
	}
	if len(p.Skipped) > 0 {
		line("  skipped: %s", strings.Join(p.Skipped, ", "))
	}
	for _, file := range Unreached(p) {
		line("  reached no flow: %s", file)
	}
	_, _ = io.WriteString(w, out.String())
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

func writeReasons(line func(string, ...any), reasons []affected.Reason) {
	for len(reasons) > 0 {
		kind := reasons[0].Kind
		count := slices.IndexFunc(reasons, func(reason affected.Reason) bool { return reason.Kind != kind })
		if count < 0 {
			count = len(reasons)
		}
		for _, reason := range reasons[:min(count, maxReasons)] {
			line("      %-8s %s", kind, withNote(reason.File, describe(reason)))
			if len(reason.Chain) > 1 {
				line("               %s", strings.Join(reason.Chain, " → "))
			}
		}
		if count > maxReasons {
			line("      %-8s … and %d more", kind, count-maxReasons)
		}
		reasons = reasons[count:]
	}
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
	var out strings.Builder
	printed := map[string]bool{}
	for _, platform := range Platforms(selection) {
		for _, flow := range selection.Platforms[platform].Flows {
			if !printed[flow.ID] {
				printed[flow.ID] = true
				out.WriteString(text.Line(flow.ID) + "\n")
			}
		}
	}
	_, _ = io.WriteString(w, out.String())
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
