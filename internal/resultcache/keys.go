package resultcache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"warden/affected"
	"warden/internal/gate"
	"warden/internal/glob"
	"warden/internal/tree"
	"warden/internal/work"
)

// A key stands for all that a flow's verdict depends on, but the app's build, which is known only later.
type key struct {
	content string
	// stamps changes when a file is written, even if its content is then put back.
	stamps string
	// doubt says why content may not cover everything.
	doubt string
}

// A reading is one look at the disk.
type reading struct {
	dir       string
	inputs    *affected.Inputs
	generated glob.Set
	files     work.Memo[string, key]
}

// keys returns each flow's key by its id, and the runtime that they hold for.
func (c *Cache) keys(ctx context.Context) (map[string]key, runtime, error) {
	plan := c.Gate.Plan()
	device, err := findRuntime(ctx, c.Home, plan)
	if err != nil {
		return nil, device, err
	}
	settings, err := c.settings(device)
	if err != nil {
		return nil, device, err
	}
	opts, ids := c.Select, make([]string, len(c.Flows))
	for i, flow := range c.Flows {
		ids[i] = flow.ID
	}
	opts.Platforms = []string{plan.Platform}
	r := &reading{dir: opts.Config.Dir, generated: glob.Paths(opts.Config.Dir, slices.Collect(maps.Keys(opts.Suite.Generated))...)}
	if r.inputs, err = affected.FindInputs(ctx, opts, ids); err != nil {
		return nil, device, err
	}
	shared := r.sum(key{content: string(settings)}, "", append(r.inputs.Shared, scripts(plan)...))
	own := make([]key, len(c.Flows))
	work.Each(len(own), func(i int) {
		filled := c.Gate.Filled(gate.Job{Path: tree.Abs(r.dir, c.Flows[i].Path)})
		own[i] = combine(r.flow(shared, c.Flows[i]), key{content: fmt.Sprintf("%q", filled)})
	})

	keys := map[string]key{}
	var sequence key
	for i, flow := range c.Flows {
		// An ordered flow starts from the state that those before it leave.
		if flow.Order > 0 {
			own[i] = combine(own[i], sequence)
			if sequence = own[i]; sequence.doubt != "" {
				sequence.doubt = "it runs after " + flow.ID + ", which cannot be cached"
			}
		}
		keys[flow.ID] = own[i]
	}
	return keys, device, ctx.Err()
}

func (r *reading) flow(shared key, flow affected.Flow) key {
	files, found := r.inputs.Flows[flow.ID]
	// These reasons are files that lie outside what the flow is known to reach.
	for _, reason := range flow.Reasons {
		if path := tree.Abs(r.dir, reason.File); (reason.Kind == "unmatched" || reason.Kind == "inferred") && !slices.Contains(files, path) {
			files = append(files, path)
		}
	}
	k := r.sum(shared, flow.ID, files)
	switch {
	case !found:
		k.doubt = "its file is gone"
	case !slices.ContainsFunc(flow.Reasons, func(reason affected.Reason) bool { return reason.Kind != "unmatched" }):
		k.doubt = "only unmatched selects it"
	}
	k.doubt = cmp.Or(r.inputs.Unbounded[flow.ID], k.doubt)
	return k
}

func (r *reading) sum(start key, name string, files []string) key {
	parts := []key{start, {content: name}}
	for _, path := range files {
		parts = append(parts, r.files.Get(path, func() key { return r.file(path) }))
	}
	return combine(parts...)
}

func combine(parts ...key) (k key) {
	content, stamps := sha256.New(), sha256.New()
	for _, part := range parts {
		fmt.Fprintf(content, "%d:%s", len(part.content), part.content)
		fmt.Fprintln(stamps, part.stamps)
		k.doubt = cmp.Or(k.doubt, part.doubt)
	}
	k.content, k.stamps = fmt.Sprintf("%x", content.Sum(nil)), fmt.Sprintf("%x", stamps.Sum(nil))
	return k
}

func (r *reading) file(path string) (k key) {
	name, sum := tree.Rel(r.dir, path), sha256.New()
	link, _ := os.Readlink(path)
	fmt.Fprintf(sum, "%q %q %q\n", name, link, r.inputs.Resolved[path])
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	if err == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
		fmt.Fprintln(sum, "file", stat.Mode&0o100)
		// The run's own commands may write a generated file anew.
		if err = copyFile(sum, path); !r.generated.Match(path) {
			k.stamps = fmt.Sprint(stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		k.doubt = name + " cannot be read"
	}
	k.content = string(sum.Sum(nil))
	return k
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
