package driver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// SharedDir is where all of one user's WARDEN_HOMEs settle what belongs to the machine:
// simulator names, emulator ports and AVDs. Ownership does not depend on it, so it may be wiped.
func SharedDir() string { return filepath.Join(os.TempDir(), fmt.Sprintf("warden-%d", os.Getuid())) }

// Lock waits for the kernel's lock on path, which ends with this process at the latest.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	err = Poll(ctx, 10*time.Millisecond, func() (bool, error) {
		unlock, err = TryLock(path)
		return unlock != nil, err
	})
	return unlock, err
}

// TryLock is Lock without the wait: unlock is nil when someone else has the lock.
func TryLock(path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if ok, err := lock.TryLock(); !ok {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
