package lease

import (
	"context"
	"errors"

	"warden/lease/internal/store"
)

// Quarantine releases the device without its help, and nobody is given it until it is unquarantined.
// After a release or a loss it does nothing, as the device may be another's by then.
func (h *Hold) Quarantine(ctx context.Context, reason string) error {
	if h.pool == nil {
		return errors.New("a port has no device")
	}
	err := h.held.Use(context.WithoutCancel(ctx), func(ctx context.Context) error {
		return h.store.Quarantine(ctx, store.Quarantine{Pool: h.device.Platform, Resource: h.device.ID, Reason: reason, Owner: h.held.Owner})
	})
	return errors.Join(err, h.Release(ctx, false))
}
