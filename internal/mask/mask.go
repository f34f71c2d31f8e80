// Package mask replaces secrets with *** in text, streams and files.
package mask

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Stars stands in for a secret.
const Stars = "***"

// MinLength is in characters. A shorter value would be found in ordinary words.
const MinLength = 4

// LooksSecret reports whether a variable's name says that its value is a secret.
func LooksSecret(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc([]string{"TOKEN", "SECRET", "PASSWORD", "KEY"}, func(word string) bool { return strings.Contains(name, word) })
}

// Set is the secrets known so far. The zero Set is empty, and any goroutine may use or add to it.
type Set struct {
	mu    sync.Mutex // guards forms, whose items never change
	forms [][]byte
}

// Add makes value a secret from now on, also for writers that exist. So is each of its lines,
// and so are its spellings in a JSON string, a URL, HTML and base64.
func (s *Set) Add(value string) {
	if utf8.RuneCountInString(value) < MinLength {
		return
	}
	forms := spellings(value)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range forms {
		known := slices.ContainsFunc(s.forms, func(other []byte) bool { return string(other) == form })
		if !known && utf8.RuneCountInString(form) >= MinLength {
			s.forms = append(s.forms, []byte(form))
		}
	}
}

func (s *Set) snapshot() [][]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.forms
}

// Empty reports whether there is nothing to mask.
func (s *Set) Empty() bool { return len(s.snapshot()) == 0 }

// String returns text with each secret masked. Secrets that overlap or touch become one Stars.
func (s *Set) String(text string) string {
	if s.Empty() {
		return text
	}
	var out strings.Builder
	w := s.Writer(&out)
	w.held = []byte(text)
	_ = w.Flush() // a Builder never fails
	return out.String()
}

// Strings returns a copy of texts with each one masked.
func (s *Set) Strings(texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = s.String(text)
	}
	return texts
}

// span is the bytes from start to end.
type span struct{ start, end int }

// find returns where the forms occur in data, by start. The spans may overlap.
func find(forms [][]byte, data []byte) (spans []span) {
	for _, form := range forms {
		for from := 0; ; from++ {
			at := bytes.Index(data[from:], form)
			if at < 0 {
				break
			}
			from += at
			spans = append(spans, span{from, from + len(form)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// undecided returns where the longest end of data starts that more bytes could make into one of the forms.
func undecided(forms [][]byte, data []byte) int {
	first := len(data)
	for _, form := range forms {
		for at := max(0, len(data)-len(form)+1); at < first; at++ {
			if data[at] == form[0] && bytes.HasPrefix(form, data[at:]) {
				first = at
			}
		}
	}
	return first
}
