package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	mattermostURL    = "https://github.com/mattermost/mattermost-mobile"
	mattermostCommit = "06ed862d222012d7c9d0d9fc6111399ad60cf7fa"
	mattermostDir    = ".tools/mattermost-mobile"
	mattermostEdit   = "app/utils/datetime.ts"
	// The config ignores itself, since it is untracked and would select every flow.
	mattermostConfig = `{"e2e": {"mobile": {"flowsDir": "detox/maestro/flows", "routerRoot": "app/routes",
  "ignore": ["warden.config.json"], "flows": {"**": {"entries": ["app/routes/**"]}}}}}`
	maxMegabytes = 300
)

// target is the most that a trial should take, as a multiple of git status.
func (t *trial) target() float64 {
	times := 3.5
	if t.cold {
		times = 35
	}
	if t.precision == "symbol" {
		times *= 2
	}
	return times
}

func (b *bench) mattermost(ctx context.Context, checkout, source string) error {
	a := &app{dir: filepath.Join(b.dir, "mattermost")}
	if err := copyMattermost(ctx, a, checkout, source); err != nil {
		return err
	}
	if err := a.choose(mattermostEdit); err != nil {
		return err
	}
	runs, status := cmp.Or(b.runs, 11), gitStatus(a)
	fmt.Printf("\nMattermost at %.10s, all routes as entries, a function in %s edited before each of %d runs\n", mattermostCommit, mattermostEdit, runs)
	trials := slices.Concat(b.trials(a, "ios"), b.trials(a, "ios,android"))
	if err := measure(ctx, append([]*trial{status}, trials...), runs); err != nil {
		return err
	}
	rows := []string{
		"platform\tprecision\tcache\tflows\twall ms\tCPU ms\t× git status\ttarget\t\tRSS MB\ttarget\t",
		fmt.Sprintf("git status\t\t\t\t%.0f\t%.0f\t1.0\t\t\t\t\t", median(status.wall), median(status.cpu)),
	}
	verdict := map[bool]string{true: "met", false: "MISSED"}
	for _, t := range trials {
		ratio := median(t.wall) / median(status.wall)
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%d\t%.0f\t%.0f\t%.1f\t%g\t%s\t%.0f\t%d\t%s", t.platform, t.precision, t.cache(), t.lines,
			median(t.wall), median(t.cpu), ratio, t.target(), verdict[ratio <= t.target()], t.megabytes(), maxMegabytes, verdict[t.megabytes() < maxMegabytes]))
	}
	return printTable(rows)
}

// copyMattermost checks the app out afresh, so that no edit touches the user's checkout and
// nothing that is lying in it changes the figures.
func copyMattermost(ctx context.Context, a *app, checkout, source string) error {
	git := func(args ...string) error { // with the user's own config, which may hold a proxy or a safe.directory
		_, err := output(ctx, exec.CommandContext(ctx, "git", args...))
		return err
	}
	hasCommit := func(dir string) bool { return git("-C", dir, "cat-file", "-e", mattermostCommit) == nil }
	if checkout == "" {
		if checkout = mattermostDir; !hasCommit(checkout) {
			fmt.Fprintf(os.Stderr, "fetching %s into %s\n", source, checkout)
			err := git("init", "-q", "--bare", checkout)
			if err == nil {
				err = git("-C", checkout, "fetch", "-q", "--depth=1", source, mattermostCommit+":refs/heads/bench")
			}
			if err != nil {
				return fmt.Errorf("cannot fetch Mattermost: %w\n  name a checkout with `make bench MATTERMOST=/path`, or leave it out with BENCHFLAGS=-only=generated", err)
			}
		}
	} else if !hasCommit(checkout) {
		return fmt.Errorf("%s is not a checkout of Mattermost that has the commit %.10s\n  run `git fetch %s %s` there, or leave MATTERMOST out", checkout, mattermostCommit, source, mattermostCommit)
	}
	if err := git("clone", "-q", "--shared", "--no-checkout", "--", checkout, a.dir); err != nil {
		return err
	}
	if _, err := output(ctx, a.command(ctx, strings.Fields("git checkout -q --detach "+mattermostCommit)...)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(a.dir, "warden.config.json"), []byte(mattermostConfig), 0o644)
}
