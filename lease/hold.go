package lease

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"warden/devices"
	"warden/lease/internal/keeper"
	"warden/lease/internal/store"
)

// Hold is a lease of this process, on a device or a port. It is safe for concurrent use.
type Hold struct {
	held    *keeper.Held
	store   store.Store
	port    int
	pool    *pool       // nil for a port
	started atomic.Bool // Ready created or booted the device

	// These change only inside held.Use.
	device  devices.Device // as last seen; zero while the lease is a slot
	settled bool           // the lease stays with this device
}

// ID returns the lease's id, for WARDEN_LEASE_IDS (a comma-separated list) and `warden release`.
func (h *Hold) ID() string { return h.held.ID }

// Port returns the leased port, or 0 for a device.
func (h *Hold) Port() int { return h.port }

// Driver returns the driver of the device's platform, or nil for a port. Call it with a context that ends with Context.
func (h *Hold) Driver() devices.Driver {
	if h.pool == nil {
		return nil
	}
	return h.pool.driver
}

// Context ends when the lease does. If the lease was taken away, context.Cause is ErrLost (by
// errors.Is), and the context ends before the tracked processes are signalled.
func (h *Hold) Context() context.Context { return h.held.Context() }

// Track records the process group that pid leads, to be ended before the device or port is given
// out again. Call it before the process may run, and untrack once the whole group has gone.
func (h *Hold) Track(pid int) (untrack func(), err error) { return h.held.Track(pid) }

func (h *Hold) borrowed() bool { return h.held.Pool == store.Loans }

// Release ends the groups that are still tracked and frees the lease, even if the device does not
// answer. With shutdown it first shuts the device down, unless that is borrowed, or adopted and not
// booted by this lease; ctx bounds only this step. Releasing again, or after a loss, does nothing.
func (h *Hold) Release(ctx context.Context, shutdown bool) error {
	return h.held.Release(ctx, func(ctx context.Context, lease store.Lease) error {
		if !shutdown || lease.Resource == "" || !h.mayShutDown() {
			return nil
		}
		return shutDown(ctx, h.store, h.pool.driver, lease)
	})
}

func (h *Hold) mayShutDown() bool { return !h.borrowed() && (h.device.Owned || h.started.Load()) }

func shutDown(ctx context.Context, s store.Store, driver devices.Driver, lease store.Lease) error {
	if err := driver.Shutdown(ctx, lease.Resource); err != nil {
		return fmt.Errorf("%s was released, but did not shut down: %w", lease.Resource, err)
	}
	return s.SetStarted(context.WithoutCancel(ctx), lease, false)
}

// Ready returns the device once it is booted and healthy, creating it if need be. A device that
// turns out dead is rebooted once, if warden may shut it down; then the error is a *devices.DeadError.
// So it is for a device that was there before and does not boot. The lease stands after an error,
// and this Manager's later claims pass a dead device over.
func (h *Hold) Ready(ctx context.Context) (device devices.Device, err error) {
	if h.pool == nil {
		return device, errors.New("a port has no device")
	}
	err = h.held.Use(ctx, func(ctx context.Context) error {
		defer func() { device = h.device }()
		err := h.ready(ctx)
		if err == nil || ctx.Err() != nil {
			return err
		}
		// A new device that does not boot speaks against the machine, and another would do no better.
		if _, old := find(h.pool.devices, h.device.ID); old && !isDead(err) && errors.As(err, new(bootError)) {
			err = &devices.DeadError{ID: h.device.ID, Reason: "it does not boot", Output: err.Error()}
		}
		if isDead(err) {
			h.pool.broken.Store(h.device.ID, true)
		}
		return err
	})
	return device, err
}

// bootError is a failure of Driver.Boot.
type bootError struct{ error }

func (e bootError) Unwrap() error { return e.error }

func (h *Hold) ready(ctx context.Context) error {
	if h.borrowed() || h.device.State == devices.Booted {
		err := h.probe(ctx)
		if h.borrowed() || !isDead(err) {
			h.settled = true
			return err
		}
	}
	// The list from before the claim may be a long wait old.
	if err := h.settle(ctx); err != nil {
		return err
	}
	err := h.start(ctx)
	if !isDead(err) || !h.mayShutDown() {
		return err
	}
	// This write also proves that the lease still stands.
	if err := h.markStarted(ctx); err != nil {
		return err
	}
	if failure := h.pool.driver.Shutdown(ctx, h.device.ID); failure != nil {
		return errors.Join(err, failure)
	}
	h.device.State = devices.Shutdown
	return h.start(ctx)
}

func isDead(err error) bool {
	var dead *devices.DeadError
	return errors.As(err, &dead)
}

// settle gives the lease the best device that is free now, creating one if there is none.
//
// A new device shows in the list before its creator has bound it, so another slot may take it
// first. That slot then creates none, and the pool stays within its limit.
func (h *Hold) settle(ctx context.Context) error {
	for {
		listed, err := h.pool.driver.List(ctx)
		if err != nil {
			return err
		}
		if h.settled {
			return h.settleOn(listed, h.device.ID)
		}
		if err := h.bind(ctx, listed, h.pool.candidates(listed)); err != nil || h.settled {
			return err
		}
		if h.pool.cannotCreate != nil {
			return h.pool.cannotCreate
		}
		created, err := h.pool.driver.Create(ctx, h.pool.spec)
		if err != nil {
			return err
		}
		if err := h.bind(ctx, []devices.Device{created}, []string{created.ID}); err != nil || h.settled {
			return err
		}
	}
}

func (h *Hold) bind(ctx context.Context, listed []devices.Device, candidates []string) error {
	id, err := h.store.Bind(ctx, h.held.Lease, candidates)
	if err != nil {
		return err
	}
	if h.device = (devices.Device{}); id == "" {
		return nil
	}
	return h.settleOn(listed, id)
}

func (h *Hold) settleOn(listed []devices.Device, id string) error {
	device, found := find(listed, id)
	if !found {
		return &devices.DeadError{ID: id, Reason: "it no longer exists"}
	}
	h.device, h.settled = device, true
	return nil
}

// start boots the device unless it runs, and probes it.
func (h *Hold) start(ctx context.Context) error {
	if h.device.State == devices.Booted {
		return h.probe(ctx)
	}
	// Recorded first, as this process may be killed mid-boot. Someone else's device that is booting is their doing.
	if h.device.Owned || h.device.State == devices.Shutdown {
		if err := h.markStarted(ctx); err != nil {
			return err
		}
	}
	if err := h.boot(ctx); err != nil {
		return err
	}
	return h.pool.driver.Health(ctx, h.device.ID)
}

// probe checks a device that was listed as booted.
func (h *Hold) probe(ctx context.Context) error {
	if err := h.pool.driver.Health(ctx, h.device.ID); err != nil {
		return err
	}
	if h.device.CDPURL == "" && h.device.State == devices.Booted {
		return nil
	}
	return h.boot(ctx) // only to read it anew: a browser restarted since the list has another address
}

func (h *Hold) boot(ctx context.Context) error {
	device, err := h.pool.driver.Boot(ctx, h.device.ID)
	if err != nil {
		return bootError{err}
	}
	h.device = device
	return nil
}

func (h *Hold) markStarted(ctx context.Context) error {
	err := h.store.SetStarted(ctx, h.held.Lease, true)
	if err == nil {
		h.started.Store(true)
	}
	return err
}
