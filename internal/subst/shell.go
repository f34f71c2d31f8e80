package subst

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ValuePrefix starts the names of the variables that carry values into a shell command.
const ValuePrefix = "WARDEN_VALUE_"

// Script is a shell command with placeholders.
//
// A value never becomes part of the script: it travels in a variable, and the placeholder turns
// into a reference to it, quoted to suit the quotes around it. Quoting the value itself would turn
// it into code wherever the shell and the parser disagree about those quotes.
type Script struct {
	template Template
	quotes   []string // for each hole, a format that takes the variable's name
}

// The ways to write a variable so that it is one piece of text.
const (
	inOpen   = `"${%s}"`
	inDouble = `${%s}`
	inSingle = `'"${%s}"'`
)

// Shell parses a shell command.
func Shell(text string) (Script, error) {
	t, err := parse(text, func(hole) bool { return false })
	t.holes = slices.DeleteFunc(t.holes, func(h hole) bool { return escaped(text[:h.start]) })
	if err != nil || t.Fixed() {
		return Script{template: t}, err
	}
	// Masked with letters, a placeholder parses as part of a word wherever it stands.
	masked := []byte(text)
	for _, h := range t.holes {
		copy(masked[h.start:h.end], strings.Repeat("x", h.end-h.start))
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(string(masked)), "")
	if err != nil {
		return Script{}, fmt.Errorf("not a valid shell command: %w", err)
	}
	script := Script{template: t}
	for _, h := range t.holes {
		quote, err := quoteFor(file, h)
		if err != nil {
			return Script{}, err
		}
		script.quotes = append(script.quotes, quote)
	}
	return script, nil
}

// Variables returns the NAME of each {env.NAME}.
func (s Script) Variables() []string { return s.template.Variables() }

func escaped(before string) bool {
	return (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1
}

// quoteFor walks from the outside in, so the innermost construct around h decides.
func quoteFor(file *syntax.File, h hole) (quote string, err error) {
	around := func(n syntax.Node) bool { return int(n.Pos().Offset()) <= h.start && h.end <= int(n.End().Offset()) }
	quote = inOpen
	syntax.Walk(file, func(node syntax.Node) bool {
		if redirect, ok := node.(*syntax.Redirect); ok && redirect.Hdoc != nil && around(redirect.Hdoc) {
			quote = inDouble
			if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				err = fmt.Errorf("{%s} cannot be filled in a quoted here-document; take the quotes off its delimiter", h.name)
			}
		}
		if node == nil || !around(node) {
			return true // a here-document's body lies outside its statement
		}
		switch node.(type) {
		case *syntax.SglQuoted:
			quote = inSingle
		case *syntax.DblQuoted:
			quote = inDouble
		case *syntax.CmdSubst:
			quote = inOpen
		case *syntax.ArithmExp:
			quote = inDouble
			if h.name != Port && h.name != Worker && h.name != Seq {
				err = fmt.Errorf("{%s} is text, which $((...)) would evaluate; only {port}, {worker} and {seq} may stand there", h.name)
			}
		}
		return true
	})
	return quote, err
}

// Empty says that there is no command.
func (s Script) Empty() bool { return strings.TrimSpace(s.template.text) == "" }

// Expand returns the script for sh -c and the whole environment to run it in, or a *MissingError.
func (s Script) Expand(v Values) (script string, env []string, err error) {
	env = v.Environ()
	script, err = s.template.fill(v, func(i int, value string) string {
		name := ValuePrefix + strconv.Itoa(i)
		env = append(env, name+"="+value)
		return fmt.Sprintf(s.quotes[i], name)
	})
	return script, env, err
}
