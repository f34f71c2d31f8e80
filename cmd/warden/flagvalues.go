package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

// checkedFlag is a pflag.Value that refuses what parse refuses.
type checkedFlag[T any] struct {
	value *T
	parse func(string) (T, error)
	kind  string
}

func (c checkedFlag[T]) String() string { return "" }

func (c checkedFlag[T]) Type() string { return c.kind }

func (c checkedFlag[T]) Set(text string) (err error) {
	*c.value, err = c.parse(text)
	return err
}

// countFlag adds a flag for a number that is at least least, and whose default is its value so far.
func countFlag(cmd *cobra.Command, value *int, name string, least int, usage string) {
	if *value != 0 {
		usage = fmt.Sprintf("%s (default %d)", usage, *value)
	}
	cmd.Flags().Var(checkedFlag[int]{value, atLeast(least), "N"}, name, usage)
}

func asWritten(text string) (string, error) { return text, nil }

func notEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("it must not be empty")
	}
	return text, nil
}

func atLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= least {
			return n, nil
		}
		return 0, fmt.Errorf("it must be a whole number, %d or more", least)
	}
}

func lastingAtLeast(least time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		if d, err := time.ParseDuration(text); err == nil && d >= least {
			return d, nil
		}
		return 0, fmt.Errorf("it must be a time such as 90s or 15m, and at least %s", least)
	}
}
