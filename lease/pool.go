package lease

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"warden/devices"
	"warden/internal/exit"
)

// pool is what one request may draw on.
type pool struct {
	driver       devices.Driver
	named        devices.Spec // as the request gave it
	spec         devices.Spec // resolved
	adopt        bool
	broken       *sync.Map        // the Manager's
	devices      []devices.Device // as listed before the claim
	cannotCreate error            // why only running devices will do, if so
}

func (m *Manager) survey(ctx context.Context, driver devices.Driver, req Request) (*pool, error) {
	p := &pool{driver: driver, named: devices.Spec{Profile: req.Profile, Runtime: req.Runtime}, adopt: req.Adopt, broken: &m.broken}
	var resolving sync.WaitGroup // each call may start a slow SDK program
	resolving.Go(func() { p.spec, p.cannotCreate = driver.Resolve(ctx, p.named) })
	listed, err := driver.List(ctx)
	resolving.Wait()
	p.devices = listed
	if unknown := (*devices.SpecError)(nil); errors.As(p.cannotCreate, &unknown) {
		p.cannotCreate = exit.With(exit.Usage, p.cannotCreate)
	}
	if p.cannotCreate != nil {
		p.spec = p.named
	}
	return p, err
}

// candidates returns the ids of the devices that would do: booted ones first, and warden's own before others.
func (p *pool) candidates(listed []devices.Device) []string {
	order := []devices.State{devices.Booted, devices.Booting, devices.Shutdown}
	rank := func(d devices.Device) int {
		if d.Owned {
			return 2 * slices.Index(order, d.State)
		}
		return 2*slices.Index(order, d.State) + 1
	}
	fitting := slices.DeleteFunc(slices.Clone(listed), func(d devices.Device) bool { return !slices.Contains(order, d.State) || !p.fits(d) })
	slices.SortStableFunc(fitting, func(a, b devices.Device) int { return cmp.Compare(rank(a), rank(b)) })
	ids := make([]string, len(fitting))
	for i, device := range fitting {
		ids[i] = device.ID
	}
	return ids
}

func (p *pool) fits(device devices.Device) bool {
	switch _, broken := p.broken.Load(device.ID); {
	case broken, !device.Owned && !p.adopt:
		return false
	case !device.Owned && device.State == devices.Booted:
		return p.fitsWhatWasNamed(device) // whoever adopts means the device that they have open, default or not
	}
	return p.cannotCreate == nil && device.Profile == p.spec.Profile && device.Runtime == p.spec.Runtime
}

func (p *pool) fitsWhatWasNamed(device devices.Device) bool {
	return (p.named.Profile == "" || device.Profile == p.spec.Profile) && (p.named.Runtime == "" || device.Runtime == p.spec.Runtime)
}

func find(listed []devices.Device, id string) (devices.Device, bool) {
	if i := slices.IndexFunc(listed, func(d devices.Device) bool { return d.ID == id }); i >= 0 {
		return listed[i], true
	}
	return devices.Device{}, false
}
