package hook

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"warden/internal/git"
	"warden/internal/history"
)

// An update is one line that git gives a pre-push hook. An id is empty where git writes zeros.
type update struct{ ref, newID, oldID string }

func readUpdates(r io.Reader) (updates []update, err error) {
	// The local name is whatever was typed, and may have spaces.
	shape := regexp.MustCompile(`^.+ ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})$`)
	id := func(hex string) string {
		if strings.Trim(hex, "0") == "" {
			return ""
		}
		return hex
	}
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if f := shape.FindStringSubmatch(lines.Text()); f != nil {
			updates = append(updates, update{f[2], id(f[1]), id(f[3])})
		} else if lines.Text() != "" {
			return nil, fmt.Errorf("%.100q is not what git gives a pre-push hook: LOCAL-REF LOCAL-ID REMOTE-REF REMOTE-ID", lines.Text())
		}
	}
	return updates, lines.Err()
}

// A push is a commit, the refs that are to point at it, and what to compare it with.
type push struct {
	commit string
	refs   []string
	base   string   // names from
	from   []string // commits
	// whyAll says why there is nothing to compare with, so that every flow must run.
	whyAll string
}

func (p *push) String() string {
	name := strings.TrimPrefix(strings.TrimPrefix(p.refs[0], "refs/heads/"), "refs/tags/")
	if len(p.refs) > 1 {
		name += fmt.Sprintf(" and %d more", len(p.refs)-1)
	}
	return fmt.Sprintf("%s (%s)", name, history.ShortCommit(p.commit))
}

// A baseline finds what one suite compares pushes to one remote with.
type baseline struct {
	repo   git.Repo
	remote string // a name or an address
	base   string // as the suite or git names it; empty if neither does
	branch string // base as the remote names it; empty if it is no branch
}

func newBaseline(ctx context.Context, repo git.Repo, remote, base string) baseline {
	if base == "" {
		base, _ = repo.DefaultBase(ctx) // with none, every flow runs
	}
	b := baseline{repo: repo, remote: remote, base: base}
	full, _ := repo.Ask(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", base)
	if tracking, ok := strings.CutPrefix(full, "refs/remotes/"); ok {
		_, b.branch, _ = strings.Cut(tracking, "/")
	} else if local, ok := strings.CutPrefix(full, "refs/heads/"); ok || repo.Commit(ctx, base) == "" {
		// A local branch may hold commits that no push has gated.
		b.branch = cmp.Or(local, strings.TrimPrefix(base, remote+"/"))
		b.base = b.onRemote(ctx)
	}
	return b
}

// onRemote returns a name for the base branch as the remote has it, or "" if that commit is not here.
func (b baseline) onRemote(ctx context.Context) string {
	if tracking := b.remote + "/" + b.branch; b.repo.Commit(ctx, "refs/remotes/"+tracking) != "" {
		return tracking
	}
	if b.branch == "" {
		return ""
	}
	listed, _ := b.repo.Ask(ctx, "ls-remote", "--end-of-options", b.remote, "refs/heads/"+b.branch) // unanswered, every flow runs
	id, _, _ := strings.Cut(listed, "\t")
	return b.repo.Commit(ctx, id)
}

// compare returns what to gate for an update to commit, or nil if it brings nothing new.
func (b baseline) compare(ctx context.Context, u update, commit string) *push {
	p := &push{commit: commit, refs: []string{u.ref}, base: b.base}
	switch {
	case u.ref == "refs/heads/"+b.branch && u.oldID == "":
		p.whyAll = "the remote has no " + b.branch + " yet"
	case u.ref == "refs/heads/"+b.branch && b.repo.Commit(ctx, u.oldID) == "":
		p.whyAll = "the remote's " + b.branch + " is at a commit that is not here (`git fetch` brings it)"
	case u.ref == "refs/heads/"+b.branch:
		// Not the merge base: what a force push drops is a change too.
		p.base, p.from = history.ShortCommit(u.oldID), []string{u.oldID}
	case strings.HasPrefix(u.ref, "refs/tags/") && b.remoteHas(ctx, commit):
		return nil
	case b.base == "":
		p.whyAll = "the remote has no base branch that is also here"
	default:
		if p.from = b.repo.MergeBases(ctx, b.base, commit); len(p.from) == 0 {
			p.whyAll = "it has no merge base with " + b.base + " here"
		} else if p.from[0] == commit {
			return nil
		}
	}
	return p
}

func (b baseline) remoteHas(ctx context.Context, commit string) bool {
	out, _ := b.repo.Ask(ctx, "for-each-ref", "--count=1", "--contains", commit, "refs/remotes/"+b.remote+"/")
	return out != ""
}

// pushes returns one push for each commit that the updates bring.
func (b baseline) pushes(ctx context.Context, updates []update) (pushes []*push) {
	for _, u := range updates {
		commit := b.repo.Commit(ctx, u.newID)
		if commit == "" { // a tag of a file or a folder
			continue
		}
		p := b.compare(ctx, u, commit)
		if p == nil {
			continue
		}
		at := slices.IndexFunc(pushes, func(other *push) bool { return other.commit == commit })
		if at < 0 {
			pushes = append(pushes, p)
			continue
		}
		same := pushes[at]
		same.refs, same.whyAll = append(same.refs, u.ref), cmp.Or(same.whyAll, p.whyAll)
		same.from = slices.Compact(slices.Sorted(slices.Values(append(same.from, p.from...))))
	}
	return pushes
}
