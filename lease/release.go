package lease

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"warden/devices"
	"warden/lease/internal/keeper"
	"warden/lease/internal/store"
)

// ReleaseRequest picks leases, whoever holds them: by IDs and UDIDs, or else by Mine and Label.
type ReleaseRequest struct {
	IDs   []string
	UDIDs []string
	Mine  bool   // only the caller's
	Label string // only those with this label
	// Shutdown also shuts their devices down. With Mine or UDIDs, that includes unleased
	// devices: those that the caller held last, or those named.
	Shutdown bool
}

// Released says what Manager.Release did.
type Released struct {
	Leases   []Lease  `json:"released"`
	Shutdown []string `json:"shutdown"` // device ids
	Notes    []string `json:"notes"`    // what was left alone, and why
}

// Release ends leases, each after its tracked processes, and cleans up after every dead holder.
// An unknown id or device is a *RequestError, and then nothing is done. After any other error,
// the result still says what was done.
func (m *Manager) Release(ctx context.Context, req ReleaseRequest) (Released, error) {
	r := &release{Manager: m, req: req, done: Released{Leases: []Lease{}, Shutdown: []string{}, Notes: []string{}}}
	picked, err := r.pick(ctx)
	if err != nil {
		return r.done, err
	}
	var ids []string
	for _, lease := range picked {
		ids = append(ids, lease.ID)
	}
	err = m.keeper.Revoke(ctx, ids, r.shutDown)
	if req.Shutdown {
		err = errors.Join(err, r.shutDownUnleased(ctx, picked))
	}
	if failure := r.report(context.WithoutCancel(ctx), picked); err == nil {
		err = failure
	}
	if err == nil && len(r.done.Leases)+len(r.done.Shutdown)+len(r.done.Notes) == 0 {
		r.note("nothing to do%s", r.whose())
	}
	return r.done, err
}

// release is one call of Manager.Release.
type release struct {
	*Manager
	req    ReleaseRequest
	before store.State
	named  []store.Lease // the pool and resource of each unleased device in req.UDIDs

	mu      sync.Mutex // guards what follows
	done    Released
	handled []string // the devices that shutDown has dealt with
}

func (r *release) pick(ctx context.Context) ([]store.Lease, error) {
	byName, byFilter := len(r.req.IDs)+len(r.req.UDIDs) > 0, r.req.Mine || r.req.Label != ""
	if byName == byFilter {
		return nil, badRequest("say what to release: either lease ids and --udid, or --mine and --label\n  `warden ls` lists the leases")
	}
	state, err := r.store.State(ctx)
	if err != nil {
		return nil, err
	}
	r.before = state
	for _, id := range r.req.IDs {
		if lease, found := state.Find(id); !found || lease.Pool == store.Runs {
			return nil, badRequest("no lease has the id %q; nothing was released\n  `warden ls` lists the leases; for a device's id, use --udid", id)
		}
	}
	if err := r.findUnleased(ctx); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(state.Leases), func(lease store.Lease) bool {
		if byFilter {
			return !isListed(lease) || !r.matches(lease.Claimant)
		}
		return !slices.Contains(r.req.IDs, lease.ID) && !slices.ContainsFunc(r.req.UDIDs, func(udid string) bool { return isOn(lease, udid) })
	}), nil
}

func isOn(lease store.Lease, udid string) bool {
	return lease.IsDevice() && udid != "" && lease.Resource == udid
}

func (r *release) matches(c store.Claimant) bool {
	return (!r.req.Mine || c.Owner == r.owner) && (r.req.Label == "" || c.Label == r.req.Label)
}

// findUnleased looks up each named device that has no lease.
func (r *release) findUnleased(ctx context.Context) error {
	udids := slices.DeleteFunc(slices.Clone(r.req.UDIDs), func(udid string) bool {
		return slices.ContainsFunc(r.before.Leases, func(lease store.Lease) bool { return isOn(lease, udid) })
	})
	if len(udids) == 0 {
		return nil
	}
	all, _, err := r.Devices(ctx, "")
	if err != nil {
		return err
	}
	for _, udid := range udids {
		i := slices.IndexFunc(all, func(d Device) bool { return d.ID == udid })
		if i < 0 {
			return badRequest("no device has the id %q; nothing was released\n  `warden devices` lists the devices", udid)
		}
		r.named = append(r.named, store.Lease{Pool: all[i].Platform, Resource: udid})
	}
	if !r.req.Shutdown {
		r.note("not leased: %s", strings.Join(udids, ", "))
	}
	return nil
}

// report lists the picked leases that are gone. A loan is shown as the device that it stood for.
func (r *release) report(ctx context.Context, picked []store.Lease) error {
	slices.Sort(r.done.Shutdown)
	state, err := r.store.State(ctx)
	if err != nil {
		return err
	}
	for _, lease := range picked {
		if _, remains := state.Find(lease.ID); !remains {
			lender := firstLender(r.before, lease)
			lease.Pool, lease.Resource = lender.Pool, lender.Resource
			r.done.Leases = append(r.done.Leases, public(lease))
		}
	}
	return nil
}

func (r *release) whose() string {
	if !r.req.Mine {
		return ""
	}
	return " for " + r.owner + "; a run from another shell or script has another owner, unless both set WARDEN_SESSION_ID"
}

func (r *release) note(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done.Notes = append(r.done.Notes, fmt.Sprintf(format, args...))
}

// shutDown shuts down the device of a lease that this process has seized, if that was asked for and is allowed.
func (r *release) shutDown(ctx context.Context, lease store.Lease) error {
	if !r.req.Shutdown || !lease.IsDevice() || lease.Resource == "" {
		return nil
	}
	r.mu.Lock()
	r.handled = append(r.handled, lease.Resource)
	r.mu.Unlock()
	driver, err := r.driver(lease.Pool)
	if err != nil {
		return err
	}
	listed, err := driver.List(ctx)
	if err != nil {
		return fmt.Errorf("%s is free, but did not shut down: %w", lease.Resource, err)
	}
	device, found := find(listed, lease.Resource)
	if !found || device.State == devices.Shutdown {
		return r.store.SetStarted(ctx, lease, false)
	}
	if !device.Owned && !lease.Started {
		r.note("%s stays up: warden neither created nor booted it", device.ID)
		return nil
	}
	if err := shutDown(ctx, r.store, driver, lease); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done.Shutdown = append(r.done.Shutdown, device.ID)
	return nil
}

// shutDownUnleased deals with the devices that are to be shut down but had no lease to seize.
func (r *release) shutDownUnleased(ctx context.Context, picked []store.Lease) error {
	targets := slices.Concat(r.named, picked) // a holder may have released a picked lease first
	if r.req.Mine {
		uses, err := r.store.LastUses(ctx)
		if err != nil {
			return err
		}
		for _, use := range uses {
			if r.matches(use.Claimant) {
				targets = append(targets, store.Lease{Pool: use.Pool, Resource: use.Resource})
			}
		}
	}
	seen := slices.Clone(r.handled)
	errs := make([]error, len(targets))
	var shutting sync.WaitGroup
	for i, target := range targets {
		if target.IsDevice() && target.Resource != "" && !slices.Contains(seen, target.Resource) {
			seen = append(seen, target.Resource)
			shutting.Go(func() { errs[i] = r.leaseAndShutDown(ctx, target.Pool, target.Resource) })
		}
	}
	shutting.Wait()
	return errors.Join(errs...)
}

// leaseAndShutDown holds a free device while it shuts down, so that nobody can be given it meanwhile.
func (r *release) leaseAndShutDown(ctx context.Context, platform, id string) error {
	want := store.Want{Claimant: store.Claimant{Owner: r.owner, Label: "shutdown"}, Pool: platform, Count: 1, Candidates: []string{id}, Chore: true}
	held, err := r.keeper.Acquire(ctx, want, 0, nil)
	if refusal := (*keeper.Refusal)(nil); errors.As(err, &refusal) {
		r.note("%s stays up: %s holds it now", id, describe(refusal.Holders[0].Claimant))
		return nil
	}
	if err != nil {
		return err
	}
	return held[0].Release(ctx, func(ctx context.Context, lease store.Lease) error {
		uses, err := r.store.LastUses(ctx)
		if err != nil {
			return err
		}
		var last store.Use
		if i := slices.IndexFunc(uses, func(u store.Use) bool { return u.Pool == platform && u.Resource == id }); i >= 0 {
			last = uses[i]
		}
		lease.Started = last.Started
		if err := r.store.SetStarted(ctx, lease, last.Started); err != nil {
			return err
		}
		if r.req.Mine && last.Owner != r.owner {
			return nil // someone else has had it since
		}
		return r.shutDown(ctx, lease)
	})
}
