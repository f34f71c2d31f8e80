// Package glob matches warden's globs: * stays in one folder, ** crosses folders, braces
// expand, dot files match, and square brackets and parentheses are literal.
package glob

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// maxAlternatives bounds brace expansion, which is exponential in the number of groups.
const maxAlternatives = 1024

// IsPattern reports whether s has a wildcard or braces.
func IsPattern(s string) bool { return strings.ContainsAny(s, "*?{") }

// Check says why pattern cannot be used, if it cannot.
func Check(pattern string) error {
	switch {
	case strings.TrimSpace(pattern) == "":
		return errors.New("it is empty")
	case strings.HasPrefix(pattern, "!"):
		return errors.New("globs cannot be negated; list what should match instead")
	case strings.Contains(pattern, `\`):
		return errors.New("write / between folders; brackets and parentheses need no escape")
	}
	_, err := expand(pattern)
	return err
}

// expand returns the brace-free patterns that pattern stands for.
func expand(pattern string) ([]string, error) {
	done := []string{}
	for todo := []string{pattern}; len(todo) > 0; {
		p := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		end := strings.IndexByte(p, '}')
		start := strings.LastIndexByte(p[:max(end, 0)], '{')
		switch {
		case !strings.ContainsAny(p, "{}"):
			done = append(done, p)
		case start < 0:
			return nil, errors.New("its braces are not paired")
		default:
			for choice := range strings.SplitSeq(p[start+1:end], ",") {
				todo = append(todo, p[:start]+choice+p[end+1:])
			}
		}
		if len(done)+len(todo) > maxAlternatives {
			return nil, errors.New("its braces expand to more than 1024 patterns; split it up")
		}
	}
	slices.Sort(done)
	return slices.Compact(done), nil
}

// Set matches whatever one of its patterns matches. The zero value matches nothing.
type Set struct {
	patterns []pattern
}

type pattern struct {
	base     string // the leading folders that have no wildcard; for a literal, the whole path
	rest     string // the remainder in doublestar's syntax; empty for a literal
	folder   bool   // a literal that also stands for everything below it
	anywhere bool   // began with **, and so also matches above the folder that it is relative to
}

// Paths returns a set that matches absolute paths against patterns relative to dir. A
// pattern with no wildcard, or with a trailing slash, also matches everything below it.
// Patterns that fail Check match nothing.
func Paths(dir string, patterns ...string) Set {
	var set Set
	for _, written := range patterns {
		alternatives, _ := expand(written)
		for _, alternative := range alternatives {
			if strings.HasSuffix(alternative, "/") {
				alternative += "**"
			}
			p := split(path.Clean(alternative))
			p.folder, p.anywhere = true, p.base == "" && strings.HasPrefix(p.rest, "**")
			if !path.IsAbs(alternative) {
				p.base = path.Join(dir, p.base)
			}
			set.patterns = append(set.patterns, p)
		}
	}
	return set
}

// Files returns a set that matches these paths, whatever characters they hold.
func Files(paths ...string) Set {
	var set Set
	for _, p := range paths {
		set.patterns = append(set.patterns, pattern{base: p})
	}
	return set
}

// Names returns a set that matches ids, or relative paths, as they are written.
func Names(patterns ...string) Set {
	var set Set
	for _, written := range patterns {
		alternatives, _ := expand(written)
		for _, alternative := range alternatives {
			set.patterns = append(set.patterns, split(strings.TrimPrefix(alternative, "./")))
		}
	}
	return set
}

func split(p string) pattern {
	wild := strings.IndexAny(p, "*?")
	if wild < 0 {
		return pattern{base: p}
	}
	cut := strings.LastIndexByte(p[:wild], '/')
	rest := strings.ReplaceAll(strings.ReplaceAll(Normal(p[cut+1:]), "[", `\[`), "]", `\]`)
	return pattern{base: p[:max(cut, 0)], rest: rest}
}

// Normal returns the form in which names are compared. macOS may hold "é" as two code
// points where git and an editor write one.
func Normal(name string) string { return norm.NFC.String(name) }

// Below returns name's path under dir, if it is there.
func Below(dir, name string) (string, bool) {
	if dir == "" {
		return name, true
	}
	rest, ok := strings.CutPrefix(name, strings.TrimSuffix(dir, "/"))
	if !ok || len(rest) < 2 || rest[0] != '/' {
		return "", false
	}
	return rest[1:], true
}

// Within reports whether name is dir or lies below it.
func Within(dir, name string) bool {
	_, below := Below(dir, name)
	return below || dir == name
}

// Match reports whether any pattern matches name.
func (s Set) Match(name string) bool {
	if len(s.patterns) == 0 {
		return false
	}
	name = Normal(name)
	return slices.ContainsFunc(s.patterns, func(p pattern) bool {
		base := Normal(p.base)
		rest, below := Below(base, name)
		switch {
		case p.rest == "":
			return name == base || below && p.folder
		case !below && p.anywhere:
			rest, below = strings.TrimPrefix(name, "/"), true
		}
		return below && doublestar.MatchUnvalidated(p.rest, rest)
	})
}

// MatchBelow reports whether any pattern could match something in the folder dir.
func (s Set) MatchBelow(dir string) bool {
	dir = Normal(dir)
	return slices.ContainsFunc(s.patterns, func(p pattern) bool {
		base := Normal(p.base)
		if p.anywhere || Within(dir, base) {
			return true
		}
		rest, below := Below(base, dir)
		if !below || p.rest == "" {
			return below && p.folder
		}
		wanted := strings.Split(p.rest, "/")
		for i, segment := range strings.Split(rest, "/") {
			if wanted[i] == "**" {
				return true
			}
			if i == len(wanted)-1 || !doublestar.MatchUnvalidated(wanted[i], segment) {
				return false
			}
		}
		return true
	})
}

// Overlaps reports whether the two sets might match one path. It errs towards yes.
func (s Set) Overlaps(other Set) bool {
	return slices.ContainsFunc(other.Bases(), func(base string) bool { return s.Match(base) || s.MatchBelow(base) })
}

// Bases returns, for each pattern, the path at or below which to look for its matches.
func (s Set) Bases() []string {
	bases := make([]string, len(s.patterns))
	for i, p := range s.patterns {
		bases[i] = p.base
	}
	slices.Sort(bases)
	return slices.Compact(bases)
}
