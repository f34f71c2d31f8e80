package builds

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func shelves(home string) (all []shelf, err error) {
	folders, err := os.ReadDir(cacheDir(home))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, folder := range folders {
		if folder.IsDir() {
			all = append(all, shelf(filepath.Join(cacheDir(home), folder.Name())))
		}
	}
	return all, err
}

// List returns the cached builds of every project, most recently used first.
func List(home string) ([]*Entry, error) {
	all, err := shelves(home)
	entries := []*Entry{}
	for _, s := range all {
		entries = append(entries, s.entries()...)
	}
	for _, entry := range entries {
		fd, err := lockEntry(entry.dir, syscall.LOCK_EX|syscall.LOCK_NB)
		if entry.InUse = errors.Is(err, syscall.EWOULDBLOCK); err == nil {
			syscall.Close(fd)
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return b.LastUsed.Compare(a.LastUsed) })
	return entries, err
}

// Limits say what Prune keeps. A negative one does not apply.
type Limits struct {
	Unused time.Duration
	Bytes  int64
}

// Prune removes the builds that are beyond the limits, least recently used first, and what killed
// builders left. It returns those that it removed, and those that only their use saved.
func Prune(ctx context.Context, home string, limits Limits, dryRun bool) (removed, inUse []*Entry, err error) {
	entries, err := List(home)
	if err != nil {
		return nil, nil, err
	}
	var total int64
	for _, entry := range entries {
		total += entry.Bytes
	}
	removed, inUse = []*Entry{}, []*Entry{}
	for _, entry := range slices.Backward(entries) {
		old := limits.Unused >= 0 && time.Since(entry.LastUsed) >= limits.Unused
		if !old && (limits.Bytes < 0 || total <= limits.Bytes && limits.Bytes > 0) {
			continue
		}
		if !dryRun {
			err := discard(entry.dir)
			if entry.InUse = errors.Is(err, syscall.EWOULDBLOCK); err != nil && !entry.InUse {
				return removed, inUse, fmt.Errorf("removing build %s: %w", entry.ID, err)
			}
		}
		if entry.InUse {
			inUse = append(inUse, entry)
		} else {
			removed, total = append(removed, entry), total-entry.Bytes
		}
	}
	if !dryRun {
		err = sweep(ctx, home)
	}
	return removed, inUse, err
}

// discard takes an entry that nobody uses off its shelf, in one step; sweep deletes it.
func discard(dir string) error {
	fd, err := lockEntry(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		defer syscall.Close(fd)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err = os.Rename(dir, filepath.Join(filepath.Dir(dir), trashPrefix+filepath.Base(dir)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another prune was first
	}
	return err
}

func sweep(ctx context.Context, home string) error {
	all, err := shelves(home)
	errs := []error{err}
	for _, s := range all {
		// Taking the lock clears up after a killed builder; a live one is not waited for.
		idle, giveUp := context.WithCancel(ctx)
		if unlock, err := s.lock(idle, giveUp); err == nil {
			unlock()
		}
		giveUp()
		folders, err := os.ReadDir(string(s))
		errs = append(errs, err)
		for _, folder := range folders {
			name := folder.Name()
			if !folder.IsDir() || name == "tmp" {
				continue
			}
			if !strings.HasPrefix(name, trashPrefix) {
				if _, err := readEntry(s.path(name)); err == nil || errors.Is(err, errLaterFormat) || discard(s.path(name)) != nil {
					continue
				}
				name = trashPrefix + name
			}
			errs = append(errs, os.RemoveAll(s.path(name)))
		}
	}
	return errors.Join(errs...)
}

// ParseSize reads a size such as 500M or 20GB. The units are powers of 1024.
func ParseSize(size string) (int64, error) {
	number, shift := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(size), "IB"), "B"), 0
	if unit := strings.IndexAny(number, "KMGT"); unit >= 0 && unit == len(number)-1 {
		number, shift = number[:unit], 10*(1+strings.IndexByte("KMGT", number[unit]))
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if value *= float64(int64(1) << shift); err == nil && value >= 0 && value < 1<<62 {
		return int64(value), nil
	}
	return 0, fmt.Errorf("%q is not a size; write one such as 500M or 20G", size)
}
