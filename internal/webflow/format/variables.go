package format

import (
	"cmp"
	"fmt"
	"regexp"
	"sync"
)

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{\{(var|env)\.([^}]+)\}\}`) })

// Lookup finds a variable. A nil Lookup finds none.
type Lookup func(name string) (value string, ok bool)

// Fill replaces each {{var.K}} and {{env.K}} in s. What it puts in is not searched again.
func Fill(s string, vars, env Lookup) (filled string, err error) {
	filled = variable().ReplaceAllStringFunc(s, func(written string) string {
		match := variable().FindStringSubmatch(written)
		lookup, name, fix := vars, match[2], "set it with: warden vars set "+match[2]+" VALUE"
		if match[1] == "env" {
			lookup, fix = env, "set it in the environment, or in the suite's env"
		}
		if lookup != nil {
			if value, ok := lookup(name); ok {
				return value
			}
		}
		err = cmp.Or(err, fmt.Errorf("%s is not set\n  %s", written, fix))
		return written
	})
	return filled, err
}

// Filled returns the action with its variables filled.
func (a Action) Filled(vars, env Lookup) (_ Action, err error) {
	for _, field := range []*string{&a.Selector, &a.Value, &a.Text} {
		if *field, err = Fill(*field, vars, env); err != nil {
			return a, err
		}
	}
	return a, nil
}
