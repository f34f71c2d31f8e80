package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"warden/config"
)

// runFlags are the flags that beat a suite's running keys. Each one given becomes an edit,
// so a flag that is absent is told from one that is zero.
type runFlags struct {
	edits []func(*config.Run)
	ports []config.PortRange
}

func (f *runFlags) apply(run *config.Run) {
	for _, edit := range f.edits {
		edit(run)
	}
}

// keyFlag is a pflag.Value that sets one running key.
type keyFlag[T any] struct {
	flags *runFlags
	parse func(string) (T, error)
	key   func(*config.Run) *T
	kind  string
}

func (k keyFlag[T]) String() string { return "" }
func (k keyFlag[T]) Type() string   { return k.kind }

func (k keyFlag[T]) Set(text string) error {
	value, err := k.parse(text)
	k.flags.edits = append(k.flags.edits, func(run *config.Run) { *k.key(run) = value })
	return err
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	number := func(name string, least int, key func(*config.Run) *int, usage string) {
		flags.Var(keyFlag[int]{f, atLeast(least), key, "N"}, name, usage)
	}
	span := func(name string, least time.Duration, key func(*config.Run) *time.Duration, usage string) {
		flags.Var(keyFlag[time.Duration]{f, lastingAtLeast(least), key, "DURATION"}, name, usage)
	}
	words := func(name, kind string, key func(*config.Run) *string, usage string) {
		flags.Var(keyFlag[string]{f, func(s string) (string, error) { return s, nil }, key, kind}, name, usage)
	}
	toggle := func(name string, key func(*config.Run) *bool, usage string) {
		flags.VarPF(keyFlag[bool]{f, strconv.ParseBool, key, "bool"}, name, "", usage).NoOptDefVal = "true"
	}

	number("count", 1, func(r *config.Run) *int { return &r.Count }, "devices to run on")
	number("max", 1, func(r *config.Run) *int { return &r.Max }, "most devices of the platform to have leased on this machine")
	number("passes", 1, func(r *config.Run) *int { return &r.Passes }, "green runs in a row that a flow needs")
	number("retry", 0, func(r *config.Run) *int { return &r.Retry }, "more tries for a flow that fails")
	number("worker-ports", 0, func(r *config.Run) *int { return &r.WorkerPorts }, "ports to lease for each device")
	span("timeout", time.Millisecond, func(r *config.Run) *time.Duration { return &r.Timeout }, "time for one run of a flow")
	span("serve-timeout", time.Millisecond, func(r *config.Run) *time.Duration { return &r.ServeTimeout }, "time for serve to get ready")
	span("wait", 0, func(r *config.Run) *time.Duration { return &r.Wait }, "time to wait for busy devices")
	words("profile", "NAME", func(r *config.Run) *string { return &r.Profile }, "simulator model, AVD or browser size")
	words("runtime", "VERSION", func(r *config.Run) *string { return &r.Runtime }, "OS version")
	words("project", "NAME", func(r *config.Run) *string { return &r.Project }, "project to run in, and to take the app from")
	words("serve-ready", "TARGET", func(r *config.Run) *string { return &r.ServeReady }, "what shows that serve is ready: http://…, tcp:PORT or file:PATH")
	words("before", "COMMAND", func(r *config.Run) *string { return &r.Before }, "shell command to run once, before any setup")
	words("setup", "COMMAND", func(r *config.Run) *string { return &r.Setup }, "shell command to run for each device")
	words("after", "COMMAND", func(r *config.Run) *string { return &r.After }, "shell command to run at the end, whatever happened")
	toggle("slim", func(r *config.Run) *bool { return &r.Slim.On }, "stop idle background services on iOS simulators")
	toggle("app", func(r *config.Run) *bool { return &r.App }, "install the project's app")

	flags.Var(keyFlag[config.Serves]{f, oneServe,
		func(r *config.Run) *config.Serves { return &r.Serve }, "COMMAND"}, "serve", "shell command that serves the app for the whole run")
	flags.Var(keyFlag[config.Strings]{f, func(s string) (config.Strings, error) {
		path, err := filepath.Abs(s)
		return config.Strings{path}, err
	}, func(r *config.Run) *config.Strings { return &r.EnvFile }, "FILE"}, "env-file", "dotenv file of variables for every command")
	flags.Var(keyFlag[[]config.PortRange]{f, f.addPort, func(r *config.Run) *[]config.PortRange { return &r.Ports }, "FROM:SPAN"},
		"port", "lease one port of this range for the run; repeat for more")
	flags.BoolFunc("no-wait", "fail at once if the devices are busy", func(text string) error {
		on, err := strconv.ParseBool(text)
		if on {
			f.edits = append(f.edits, func(r *config.Run) { r.Wait = 0 })
		}
		return err
	})
	cmd.MarkFlagsMutuallyExclusive("wait", "no-wait")
}

func (f *runFlags) addPort(text string) ([]config.PortRange, error) {
	ports, err := config.ParsePortRange(text)
	f.ports = append(f.ports, ports)
	return f.ports, err
}

func oneServe(command string) (config.Serves, error) {
	if command == "" {
		return nil, nil
	}
	return config.Serves{{Command: command}}, nil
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
