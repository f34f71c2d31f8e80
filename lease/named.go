package lease

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"warden/devices"
)

func (p *pool) isNamed(id string) bool {
	return slices.ContainsFunc(p.udids, func(udid string) bool { return strings.EqualFold(udid, id) })
}

// onlyPhones reports whether the request names phones and nothing else. Those use none of the machine's capacity.
func (p *pool) onlyPhones() bool {
	return len(p.udids) > 0 && !slices.ContainsFunc(p.devices, func(d devices.Device) bool { return p.isNamed(d.ID) && !d.Physical })
}

// checkNamed says why fewer than count of the named devices can be leased, if so.
func (p *pool) checkNamed(count int) error {
	var unusable []error
	for _, udid := range p.udids {
		i := slices.IndexFunc(p.devices, func(d devices.Device) bool { return strings.EqualFold(d.ID, udid) })
		if i < 0 {
			return badRequest("no %s device has the id %q\n  `warden devices %[1]s` lists them; a phone must be plugged in", p.platform, udid)
		}
		switch device := p.devices[i]; {
		case len(p.candidates(p.devices[i:i+1])) > 0:
		case !device.Owned && !device.Physical && !p.adopt:
			return badRequest("warden did not create %s (%s)\n  add --adopt to lease it all the same", device.ID, device.Name)
		case p.suspects.has(p.platform, device.ID):
			unusable = append(unusable, fmt.Errorf("%s has failed its health probe", device.ID))
		default:
			unusable = append(unusable, whyUnusable(device))
		}
	}
	if len(p.udids)-len(unusable) >= count {
		return nil
	}
	return errors.Join(unusable...)
}

// lockedPhones says what keeps each attached phone from being adopted.
func (p *pool) lockedPhones() error {
	var errs []error
	for _, device := range p.devices {
		if p.adopt && device.Physical && device.State != devices.Booted {
			errs = append(errs, whyUnusable(device))
		}
	}
	return errors.Join(errs...)
}

func whyUnusable(device devices.Device) error {
	fix := "`warden devices` shows when it can be used"
	switch device.State {
	case devices.Unauthorized:
		fix = "unlock the phone and allow USB debugging from this computer"
	case devices.Unpaired:
		fix = "unlock the phone, run `ios pair --udid=" + device.ID + "` and tap Trust"
	}
	return fmt.Errorf("%s is %s\n  %s", device.ID, device.State, cmp.Or(device.Note, fix))
}
