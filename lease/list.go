package lease

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"warden/devices"
	"warden/lease/internal/store"
)

// Lease is a lease as others see it.
type Lease struct {
	ID       string    `json:"id"`
	Kind     string    `json:"kind"`               // "device" or "port"
	Platform string    `json:"platform,omitempty"` // of a device
	Resource string    `json:"resource"`           // the device's id or the port; empty while the device is being created
	Owner    string    `json:"owner"`
	Repo     string    `json:"repo"`
	Label    string    `json:"label"`
	Since    time.Time `json:"since"`
	Expires  time.Time `json:"expires,omitzero"` // zero when it lasts as long as its process
}

func isListed(lease store.Lease) bool { return lease.IsDevice() || lease.Pool == store.Ports }

func public(lease store.Lease) Lease {
	shown := Lease{ID: lease.ID, Kind: "port", Resource: lease.Resource, Owner: lease.Owner, Repo: lease.Repo, Label: lease.Label,
		Since: lease.Since.UTC(), Expires: lease.Expires.UTC()}
	if lease.IsDevice() {
		shown.Kind, shown.Platform = "device", lease.Pool
	}
	return shown
}

// Leases returns the leases of live holders, oldest first. A borrowed device shows once, under its lender.
func (m *Manager) Leases(ctx context.Context) ([]Lease, error) {
	state, err := m.store.State(ctx)
	leases := []Lease{}
	for _, lease := range state.Leases {
		if isListed(lease) && !lease.Lapsed {
			leases = append(leases, public(lease))
		}
	}
	return leases, err
}

// Device is a device, with the lease on it if there is one.
type Device struct {
	devices.Device
	Lease *Lease `json:"lease,omitempty"`
}

// Devices lists the devices of one platform, or of all when platform is empty. In that case a
// platform that cannot be listed, as for want of its SDK, is left out and explained in notes.
func (m *Manager) Devices(ctx context.Context, platform string) (all []Device, notes []string, err error) {
	platforms := devices.Platforms()
	if platform != "" {
		platforms = []string{platform}
	}
	lists, errs := make([][]devices.Device, len(platforms)), make([]error, len(platforms))
	var listing sync.WaitGroup
	for i, name := range platforms {
		driver, err := m.driver(name)
		if err != nil {
			return nil, nil, badRequest("%v", err)
		}
		listing.Go(func() { lists[i], errs[i] = driver.List(ctx) })
	}
	listing.Wait()
	if err := errors.Join(errs...); err != nil && platform != "" {
		return nil, nil, err
	}
	for i, err := range errs {
		if err != nil {
			notes = append(notes, platforms[i]+": "+err.Error())
		}
	}
	leases, err := m.Leases(ctx)
	all = []Device{}
	for _, listed := range slices.Concat(lists...) {
		device := Device{Device: listed}
		if i := slices.IndexFunc(leases, func(l Lease) bool { return l.Platform == listed.Platform && l.Resource == listed.ID }); i >= 0 {
			device.Lease = &leases[i]
		}
		all = append(all, device)
	}
	return all, notes, err
}
