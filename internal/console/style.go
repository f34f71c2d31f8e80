// Package console shows a gate run to a person: progress while it runs, and a summary at its end.
package console

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"warden/internal/events"
	"warden/internal/text"
)

// Output is where text goes, and what it can show.
type Output struct {
	io.Writer
	Color bool
	// Size is nil unless lines can be redrawn.
	Size func() (columns, rows int)
}

// Detect finds out what w can show.
func Detect(w io.Writer) Output {
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return Output{Writer: w}
	}
	return Output{Writer: w, Color: os.Getenv("NO_COLOR") == "", Size: func() (int, int) {
		if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
		return 80, 24
	}}
}

// OnePlace reports whether a person reads both writers together: they are terminals, or one file or pipe.
func OnePlace(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat()
		}
		return info
	}
	return os.SameFile(stat(a), stat(b)) || Detect(a).Size != nil && Detect(b).Size != nil
}

// style is the parameters of an SGR escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

type span struct {
	style style
	text  string
}

// line is the only way that text reaches an Output, so that all of it is neutralised.
type line []span

func (l line) add(s style, format string, args ...any) line {
	return append(l, span{s, text.Line(strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD"))})
}

func (l line) width() int {
	total := 0
	for _, s := range l {
		total += uniseg.StringWidth(s.text)
	}
	return total
}

// cut shortens the line to at most width columns.
func (l line) cut(width int) line {
	if l.width() <= width {
		return l
	}
	var out line
	for _, s := range l {
		if w := uniseg.StringWidth(s.text); w < width {
			out, width = append(out, s), width-w
			continue
		}
		return append(out, span{s.style, shorten(s.text+"…", width)})
	}
	return out
}

// shorten cuts s to width columns, between characters, and marks the cut.
func shorten(s string, width int) string {
	if uniseg.StringWidth(s) <= width {
		return s
	}
	if width < 1 {
		return ""
	}
	end := 0
	for g := uniseg.NewGraphemes(s); g.Next() && g.Width() < width; width -= g.Width() {
		_, end = g.Positions()
	}
	return s[:end] + "…"
}

// fit makes s exactly width columns wide.
func fit(s string, width int) string {
	s = shorten(text.Line(s), width)
	return s + strings.Repeat(" ", max(0, width-uniseg.StringWidth(s)))
}

func (o Output) render(lines []line) string {
	var b strings.Builder
	for _, l := range lines {
		for _, s := range l {
			if o.Color && s.style != plain && s.text != "" {
				b.WriteString("\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m")
			} else {
				b.WriteString(s.text)
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// print ignores a failed write: a reader that went away must not stop the run or its clean-up.
func (o Output) print(lines []line) {
	if len(lines) > 0 {
		_, _ = io.WriteString(o, o.render(lines))
	}
}

// paragraph is a label and a message of any number of lines.
func paragraph(s style, label, message string) []line {
	var lines []line
	for i, part := range strings.Split(text.Lines(message), "\n") {
		if i == 0 {
			lines = append(lines, line{}.add(s, "%s", label).add(plain, " %s", part))
		} else {
			lines = append(lines, line{}.add(plain, "  %s", part))
		}
	}
	return lines
}

func duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Truncate(100*time.Millisecond).Seconds())
	}
	return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
}

// tally appends the counts that are not zero.
func (l line) tally(t events.Tally) line {
	separator := ""
	part := func(s style, n int, word string) {
		if n > 0 {
			l = l.add(plain, "%s", separator).add(s, "%d %s", n, word)
			separator = ", "
		}
	}
	part(red, t.Failed, "failed")
	part(yellow, t.NotRun, "not run")
	part(green, t.Passed, "passed")
	if t.Flaky > 0 {
		l = l.add(yellow, " (%d flaky)", t.Flaky)
	}
	if t.Cached > 0 {
		l = l.add(dim, " (%d cached)", t.Cached)
	}
	part(yellow, t.OptionalFailed, "optional failed")
	part(yellow, t.OptionalNotRun, "optional not run")
	return l
}

// title names a run. A suite that is named after its platform is not named twice.
func title(s *events.State) string {
	if strings.EqualFold(s.Suite, s.Platform) {
		return s.Suite
	}
	return s.Suite + " on " + s.Platform
}

func noun(s *events.State) string {
	if s.Batch {
		return "job"
	}
	return "flow"
}

// failure says how a red attempt ended. Tries and passes are counted from 1 for people.
func failure(a *events.Attempt, passes int) string {
	words := fmt.Sprintf("exit %d", a.End.ExitCode)
	if a.End.Outcome == events.TimedOut {
		words = "timed out"
	} else if a.End.Flaky {
		words = "a test failed"
	} else if a.End.Failure != "" {
		words = a.End.Failure + " error"
	}
	if place := place(a, passes); place != "" {
		words += " in " + place
	}
	return words
}

func place(a *events.Attempt, passes int) string {
	var parts []string
	if a.Try > 0 {
		parts = append(parts, fmt.Sprintf("try %d", a.Try+1))
	}
	if passes > 1 {
		parts = append(parts, fmt.Sprintf("pass %d/%d", a.Pass+1, passes))
	}
	return strings.Join(parts, ", ")
}

// verdict is a flow's result on one line.
func verdict(f *events.Flow, passes int) line {
	var l line
	switch {
	case f.Cached != "":
		l = l.add(green, "✓").add(plain, " %s  ", f.ID).add(dim, "cached: %s", f.Cached)
	case f.Flaky() && f.LastRed() == nil:
		l = l.add(yellow, "✓").add(plain, " %s  ", f.ID).add(yellow, "flaky: a test passed on its retry")
	case f.Flaky():
		l = l.add(yellow, "✓").add(plain, " %s  ", f.ID).add(yellow, "flaky: passed on try %d", f.Last().Try+1)
	case f.Verdict == events.Passed:
		l = l.add(green, "✓").add(plain, " %s  ", f.ID).add(dim, "passed")
	case f.Verdict == events.Failed:
		l = l.add(red, "✗").add(bold, " %s  ", f.ID).add(red, "failed: %s", failure(f.LastRed(), passes))
	default:
		l = l.add(yellow, "○").add(plain, " %s  ", f.ID).add(yellow, "not run: %s", f.Note)
	}
	if f.Verdict != events.NotRun && f.Cached == "" {
		l = l.add(dim, "  %s", duration(f.Duration()))
	}
	if !f.Required {
		l = l.add(dim, "  (optional)")
	}
	return l
}
