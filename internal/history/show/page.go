// Package show prints recorded runs for a person at a terminal.
package show

import (
	"fmt"
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"warden/internal/console"
	"warden/internal/history"
	"warden/internal/text"
)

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

// maxColumn keeps one long name from pushing every row's later cells off the screen.
const maxColumn = 60

type span struct {
	style style
	text  string
}

// cell is the only way that a record's text reaches a page, so that all of it is neutralised.
type cell []span

func styled(s style, words string) cell { return cell{}.add(s, words) }

func (c cell) add(s style, words string) cell {
	return append(c, span{s, text.Line(strings.ToValidUTF8(words, "\uFFFD"))})
}

func (c cell) width() (total int) {
	for _, s := range c {
		total += uniseg.StringWidth(s.text)
	}
	return total
}

// page gathers what one command prints.
type page struct {
	out  console.Output
	text strings.Builder
}

func (p *page) flush() error {
	_, err := io.WriteString(p.out, p.text.String())
	return err
}

// columns is the terminal's width, or that of a CI log.
func (p *page) columns() int {
	if p.out.Size == nil {
		return 100
	}
	columns, _ := p.out.Size()
	return columns
}

func (p *page) line(c cell) {
	var line strings.Builder
	for _, s := range c {
		if p.out.Color && s.style != plain && s.text != "" {
			fmt.Fprintf(&line, "\x1b[%sm%s\x1b[0m", s.style, s.text)
		} else {
			line.WriteString(s.text)
		}
	}
	p.text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
}

func (p *page) heading(s style, words string) {
	p.line(nil)
	p.line(styled(s, words))
}

// quote prints text of any number of lines behind a bar.
func (p *page) quote(words string) {
	for line := range strings.SplitSeq(text.Lines(strings.TrimRight(words, "\n")), "\n") {
		p.line(styled(dim, "  │ ").add(plain, line))
	}
}

// table aligns rows under an optional header, and leaves out each column that no row fills.
func (p *page) table(indent string, header []string, rows [][]cell) {
	var widths []int
	for _, row := range rows {
		for i, c := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], min(c.width(), maxColumn))
		}
	}
	if header != nil && len(rows) > 0 {
		titles := make([]cell, len(widths))
		for i, width := range widths {
			if titles[i] = styled(dim, header[i]); width > 0 {
				widths[i] = max(width, len(header[i]))
			}
		}
		rows = append([][]cell{titles}, rows...)
	}
	for _, row := range rows {
		line := styled(plain, indent)
		for i, c := range row {
			if widths[i] > 0 {
				line = append(line, c...).add(plain, strings.Repeat(" ", max(0, widths[i]-c.width())+2))
			}
		}
		p.line(line)
	}
}

// facts prints labelled values, without those that are empty.
func (p *page) facts(pairs ...[2]string) {
	var rows [][]cell
	for _, pair := range pairs {
		if pair[1] != "" {
			rows = append(rows, []cell{styled(dim, pair[0]), styled(plain, pair[1])})
		}
	}
	p.table("  ", nil, rows)
}

func look(status history.Status) (mark string, s style) {
	switch status {
	case history.Passed:
		return "✓", green
	case history.Failed:
		return "✗", red
	case history.Running:
		return "●", cyan
	case history.Skipped:
		return "-", dim
	default:
		return "○", yellow
	}
}

func statusCell(status history.Status) cell {
	mark, s := look(status)
	return styled(s, mark+" "+string(status))
}

func countsCell(counts history.Counts) (c cell) {
	for i, tally := range counts.Tallies() {
		if i > 0 {
			c = c.add(plain, ", ")
		}
		_, s := look(tally.Status)
		c = c.add(s, tally.Text)
	}
	if c == nil {
		return styled(dim, counts.String())
	}
	return c
}

func elapsedCell(ms int64) cell { return styled(dim, fmt.Sprintf("%6s", history.Elapsed(ms))) }

// variantWords names a platform by itself, and any other variant as key=value.
func variantWords(variants map[string]string) string {
	words := history.Pairs(variants)
	for i, word := range words {
		words[i] = strings.TrimPrefix(word, "platform=")
	}
	return strings.Join(words, " ")
}

// Damage warns of the records that were passed over.
func Damage(stderr io.Writer, damaged []history.Damage) {
	for _, damage := range damaged {
		console.Warn(console.Detect(stderr), damage.Error())
	}
}
