package hook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"warden/affected"
	"warden/config"
	"warden/internal/explain"
	"warden/internal/git"
	"warden/internal/source"
	"warden/internal/tree"
)

// maxNamed is how many files one refusal lists.
const maxNamed = 10

// checkWorkTree refuses a push that the flows cannot speak for. They run on the disk, and git sends a commit.
func (c *check) checkWorkTree(ctx context.Context, layers config.Layers) error {
	differing, err := c.repo.Between(ctx, []string{c.commit}, "")
	if err != nil || len(differing) == 0 {
		return err
	}
	// Taken as a change of its own, the difference says which flows each of its files bears on.
	opts := c.opts
	opts.All, opts.From, opts.To, opts.Precision = false, []string{c.commit}, "", "file"
	local, err := affected.Select(ctx, opts)
	if err != nil {
		return err
	}
	running, others := c.bearings(local, differing)
	if len(running) > 0 {
		return c.refusal(ctx, running)
	}
	if len(others) > 0 && c.hidesFlows(ctx, layers) {
		return c.refusal(ctx, others)
	}
	return nil
}

// bearings says, by file, how it bears on a flow that is to run, and for the others how it bears on the selection.
func (c *check) bearings(local *affected.Selection, differing []git.Change) (running, others map[string]string) {
	running, others = map[string]string{}, map[string]string{}
	chosen, unmapped := selected(c.selection), ""
	for _, platform := range explain.Platforms(local.Platforms) {
		for _, flow := range local.Platforms[platform].Flows {
			_, runs := chosen[flowKey{platform, flow.ID}]
			for _, reason := range flow.Reasons {
				switch {
				case reason.Kind == "unmapped" && runs:
					unmapped = flow.ID
				case reason.File == "":
				case !runs:
					others[reason.File] = "can change whether the flow " + flow.ID + " is selected"
				case reason.Kind == "runAll" || reason.Kind == "unmatched":
					running[reason.File] = "counts for every flow"
				default:
					running[reason.File] = "counts for the flow " + flow.ID
				}
			}
		}
	}
	for _, change := range differing {
		name := tree.Rel(c.opts.Config.Dir, change.Path)
		switch tracked := len(change.Before) > 0; {
		case slices.Contains(c.opts.Config.Files, change.Path):
			others[name] = "is warden's config" // even if it ignores itself
			if len(chosen) > 0 {
				running[name] = others[name]
			}
		case running[name] != "" || !slices.Contains(local.Changed, name) || filepath.Ext(name) == ".md":
		case len(chosen) > 0 && c.isCommand(name):
			running[name] = "is named in the suite's commands"
		case unmapped != "" && (tracked || source.IsScript(name)):
			running[name] = "may count for the flow " + unmapped + ", which has no entries or paths"
		case len(chosen) > 0 && slices.Contains(c.selection.Changed, name):
			running[name] = "is part of the pushed change"
		case tracked && !exists(change.Path) && others[name] == "":
			others[name] = "is deleted, and may be or lead to a flow"
		}
	}
	return running, others
}

// isCommand reports whether the suite's runner or a shell command of it names the file.
func (c *check) isCommand(name string) bool {
	for platform := range c.selection.Platforms {
		run := c.opts.Suite.RunOn(platform)
		commands := append([]string{run.Before, run.Setup, run.After}, run.Runner...)
		for _, serve := range run.Serve {
			commands = append(commands, serve.Command)
		}
		for word := range strings.FieldsFuncSeq(strings.Join(commands, " "), func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|=()", r) }) {
			if word = filepath.Clean(word); name == word || strings.HasSuffix(name, "/"+word) {
				return true
			}
		}
	}
	return false
}

// hidesFlows reports whether the commit, checked out by itself, may select a flow that the disk does not:
// an uncommitted edit can take away the import that leads to the change.
func (c *check) hidesFlows(ctx context.Context, layers config.Layers) bool {
	dir, err := os.MkdirTemp("", "warden-push-")
	if err != nil {
		return true
	}
	defer os.RemoveAll(dir)
	selection, err := c.selectIn(ctx, dir, layers)
	if err != nil {
		return true
	}
	chosen := selected(c.selection)
	for key := range selected(selection) {
		if _, runs := chosen[key]; !runs {
			return true
		}
	}
	return false
}

func (c *check) selectIn(ctx context.Context, dir string, layers config.Layers) (_ *affected.Selection, err error) {
	for _, args := range [][]string{
		{"clone", "--quiet", "--shared", "--no-checkout", "--", string(c.repo), dir},
		{"-C", dir, "-c", "core.hooksPath=" + os.DevNull, "checkout", "--quiet", "--detach", c.commit},
	} {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Env = append(os.Environ(), "GIT_LFS_SKIP_SMUDGE=1")
		if err := cmd.Run(); err != nil {
			return nil, err
		}
	}
	if exists(filepath.Join(dir, ".gitmodules")) {
		return nil, errors.New("the imports inside submodules are not in the copy")
	}
	opts := c.opts
	opts.Dir, opts.CacheDir = dir, ""
	if opts.Config, err = config.LoadWith(dir, tree.Rel(string(c.repo), c.opts.Config.Path), layers); err != nil {
		return nil, err
	}
	if opts.Suite, err = opts.Config.Suite(c.opts.Suite.Name); err != nil {
		return nil, err
	}
	return affected.Select(ctx, opts)
}

func (c *check) refusal(ctx context.Context, files map[string]string) error {
	message := fmt.Sprintf("the flows run on the work tree, and it differs from the pushed %s:", c.push)
	for i, name := range slices.Sorted(maps.Keys(files)) {
		if i == maxNamed {
			message += fmt.Sprintf("\n    and %d more", len(files)-i)
			break
		}
		message += fmt.Sprintf("\n    %s  %s", tree.Rel(string(c.repo), tree.Abs(c.opts.Config.Dir, name)), files[name])
	}
	if c.commit != c.repo.Commit(ctx, "HEAD") {
		return errors.New(message + "\n  that commit is not checked out; check it out and push it from there")
	}
	return errors.New(message + "\n  commit the difference, or set it aside with `git stash --include-untracked`, and push again")
}
