package ios

import (
	"context"

	"warden/devices/internal/driver"
)

// Edition returns the exact build of spec's runtime, which a patch changes under the same version.
func (d *Driver) Edition(ctx context.Context, spec driver.Spec) (string, error) {
	l, err := d.list(ctx)
	if err != nil {
		return "", err
	}
	_, rt, err := l.resolve(spec)
	return rt.Version + " " + rt.Build, err
}
