package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"warden/affected"
	"warden/config"
	"warden/internal/e2e"
	"warden/internal/exit"
	"warden/internal/explain"
	"warden/internal/git"
	"warden/internal/launch"
	"warden/internal/text"
	"warden/internal/tree"
)

// DefaultWait bounds the wait for a device: someone is watching, and git holds a connection open.
const DefaultWait = 20 * time.Second

// Options is one call from git.
type Options struct {
	Target
	Remote        string
	Refs          io.Reader
	Home, WorkDir string
	Stderr        io.Writer
}

func (o Options) say(format string, args ...any) {
	fmt.Fprintln(o.Stderr, text.Line("warden: "+fmt.Sprintf(format, args...)))
}

// Run gates a push. ctx ends to stop the run, and kill to stop it at once.
func Run(ctx, kill context.Context, opts Options) error {
	git.LeaveHook()
	// Every refusal comes before the first flow.
	checks, err := plan(ctx, opts)
	if ctx.Err() != nil {
		return exit.Silent(exit.Interrupted)
	}
	err = exit.With(exit.Usage, err)
	for i := 0; i < len(checks) && err == nil; i++ {
		err = checks[i].run(ctx, kill, opts)
	}
	if err == nil || exit.Code(err) == exit.Interrupted {
		return err
	}
	message := strings.TrimPrefix(err.Error()+"\nthe push is stopped; `git push --no-verify` skips this check", "\n")
	return exit.With(exit.Code(err), errors.New(message))
}

// A check is one suite's flows for one pushed commit.
type check struct {
	*push
	repo      git.Repo
	opts      affected.Options
	selection *affected.Selection
}

func plan(ctx context.Context, opts Options) (checks []*check, err error) {
	updates, err := readUpdates(opts.Refs)
	updates = slices.DeleteFunc(updates, func(u update) bool { return u.newID == "" || strings.HasPrefix(u.ref, "refs/notes/") })
	if err != nil || len(updates) == 0 {
		return nil, err
	}
	s, err := findSite(ctx, opts.WorkDir)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadWith(opts.WorkDir, opts.ConfigFile, opts.Layers)
	absent := errors.Is(err, config.ErrNotFound) || opts.ConfigFile != "" && !exists(tree.Abs(opts.WorkDir, opts.ConfigFile))
	// A branch from before warden, or one such as gh-pages, has nothing to gate.
	updates = slices.DeleteFunc(updates, func(u update) bool {
		return (absent || len(s.repo.MergeBases(ctx, "HEAD", u.newID)) == 0) && lacksConfig(ctx, s.repo, u.newID, opts.ConfigFile)
	})
	switch {
	case len(updates) == 0:
		opts.say("what is pushed has no warden config, so there is nothing to check")
		return nil, nil
	case absent:
		return nil, fmt.Errorf("%w\n  check out what you push; if the config has moved, run `warden hook install` in its folder", err)
	case err != nil:
		return nil, err
	}
	suites, err := opts.suites(cfg)
	if err != nil {
		return nil, err
	}
	for _, suite := range suites {
		for _, p := range newBaseline(ctx, s.repo, opts.Remote, suite.Base).pushes(ctx, updates) {
			c := &check{push: p, repo: s.repo, opts: affected.Options{
				Config: cfg, Suite: suite, Platforms: opts.Platforms, Dir: opts.WorkDir, CacheDir: filepath.Join(opts.Home, "affected"),
				Base: p.base, From: p.from, To: p.commit, All: p.whyAll != "",
			}}
			if err := c.choose(ctx, opts.Layers); err != nil {
				return nil, err
			}
			checks = append(checks, c)
		}
	}
	return checks, nil
}

func lacksConfig(ctx context.Context, repo git.Repo, id, configFile string) bool {
	if repo.Commit(ctx, id) == "" {
		return true
	}
	files, err := repo.Ask(ctx, "ls-tree", "-r", "-z", "--name-only", id)
	return err == nil && !strings.Contains(files, "warden.config.") && (configFile == "" || !strings.Contains(files, filepath.Base(configFile)))
}

func (c *check) choose(ctx context.Context, layers config.Layers) (err error) {
	if c.selection, err = affected.Select(ctx, c.opts); err != nil {
		if c.commit != c.repo.Commit(ctx, "HEAD") {
			return fmt.Errorf("%w\n  that is of the work tree, and the push is of %s; check it out", err, c.push)
		}
		return err
	}
	return c.checkWorkTree(ctx, layers)
}

func (c *check) run(ctx, kill context.Context, opts Options) error {
	suite := c.opts.Suite.Name
	if len(selected(c.selection)) == 0 {
		opts.say("%s selects no flow of %s", c.push, suite)
		explain.WriteNotes(opts.Stderr, "warning", c.selection.Warnings)
		explain.WriteNotes(opts.Stderr, "reached no flow", explain.Gaps(c.selection))
		return nil
	}
	if c.whyAll != "" {
		opts.say("%s needs every flow of %s, as %s", c.push, suite, c.whyAll)
	} else {
		opts.say("checking %s against %s", c.push, c.base)
	}
	explain.WriteNotes(opts.Stderr, "warning", c.staleApps(ctx))
	// Standard output is git's, which `git push --porcelain` promises to programs.
	return e2e.Run(ctx, kill, e2e.Options{Select: c.opts, Options: launch.Options{
		Override: func(run *config.Run) {
			if run.Wait = min(run.Wait, DefaultWait); opts.Wait != nil {
				run.Wait = *opts.Wait
			}
		},
		LeaseLabel: "pre-push " + suite, Labels: map[string]string{"trigger": hookName}, Rerun: launch.Rerun{Flags: opts.rerunFlags()},
		Home: opts.Home, WorkDir: opts.WorkDir, Stdout: opts.Stderr, Stderr: opts.Stderr,
	}})
}

func (t Target) rerunFlags() (flags []string) {
	if t.ConfigFile != "" {
		flags = append(flags, "--config", t.ConfigFile)
	}
	return append(flags, t.layerFlags()...)
}

func (t Target) layerFlags() (flags []string) {
	if t.Layers.Environment != "" {
		flags = append(flags, "--environment", t.Layers.Environment)
	}
	for _, override := range t.Layers.Set {
		flags = append(flags, "--set", override)
	}
	return flags
}

type flowKey struct{ platform, id string }

func selected(selection *affected.Selection) map[flowKey]affected.Flow {
	flows := map[flowKey]affected.Flow{}
	for platform, chosen := range selection.Platforms {
		for _, flow := range chosen.Flows {
			flows[flowKey{platform, flow.ID}] = flow
		}
	}
	return flows
}
