package ios

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"warden/devices/internal/driver"
)

// goldenPrefix keeps the images of every WARDEN_HOME out of List, so that not even --adopt boots
// one. As with any simulator, only a record makes an image this home's.
const goldenPrefix = "warden-golden-"

// recipe is one kind of golden image.
type recipe struct {
	model deviceType
	rt    runtime
	spec  driver.Spec
	key   string
}

// goldens has a record for each image, written before the simulator is made. Its ID is the
// temporary name, its Endpoint the UDID once that is known, and it is Ready once the image has settled.
func (d *Driver) goldens() driver.Store {
	return driver.Store{Dir: filepath.Join(d.store.Dir, "golden")}
}

// xcodeBuild returns "" where xcodebuild does not run, which leaves an image keyed by its runtime's build.
func xcodeBuild(ctx context.Context, limits driver.Limits) (string, error) {
	ctx, cancel := driver.Deadline(ctx, limits.Call)
	defer cancel()
	out, err := driver.Run(ctx, "xcrun", "xcodebuild", "-version")
	if refused := new(exec.ExitError); errors.As(err, &refused) {
		return "", nil
	}
	return lastLine(out), err
}

func (l *listing) recipe(xcode string, spec driver.Spec) (recipe, error) {
	model, rt, err := l.resolve(spec)
	version, _ := runtimeVersion(rt.Identifier)
	return recipe{model, rt, driver.Spec{Profile: l.profile(model.Identifier), Runtime: version},
		driver.ImageKey(xcode, rt.Identifier, rt.Build, model.Identifier)}, err
}

func (d *Driver) recipe(ctx context.Context, spec driver.Spec) (recipe, error) {
	l, err := d.list(ctx)
	if err != nil {
		return recipe{}, err
	}
	xcode, err := xcodeBuild(ctx, d.limits)
	if err != nil {
		return recipe{}, err
	}
	return l.recipe(xcode, spec)
}

// withImage calls use with the UDID of a settled image, which nobody else builds, clones or
// prunes meanwhile. Unless it insists, it does not repeat a build that has just failed.
func (d *Driver) withImage(ctx context.Context, spec driver.Spec, insist bool, use func(r recipe, udid string) error) error {
	r, err := d.recipe(ctx, spec)
	if err != nil {
		return err
	}
	waiting, cancel := driver.Deadline(ctx, 2*d.limits.Boot)
	defer cancel()
	unlock, err := driver.Lock(waiting, d.goldens().Path(r.key, ".lock"))
	if err != nil {
		return fmt.Errorf("waiting for the golden image: %w", err)
	}
	defer unlock()
	udid, err := d.soundImage(ctx, r.key)
	if err == nil && udid == "" && !insist {
		err = d.goldens().RecentFailure(r.key)
	}
	if err == nil && udid == "" {
		driver.Note(ctx, "building the golden image of %s on iOS %s, which takes a few minutes once", r.spec.Profile, r.spec.Runtime)
		udid, err = d.build(ctx, r)
		d.goldens().NoteFailure(r.key, err)
	}
	if err != nil {
		return err
	}
	return use(r, udid)
}

// soundImage returns the UDID of a key's image, or "". It deletes what an earlier builder left
// unfinished, and leaves an image that someone has booted to them and to prune.
func (d *Driver) soundImage(ctx context.Context, key string) (string, error) {
	records, err := d.goldens().List()
	if err != nil {
		return "", err
	}
	l, err := d.list(ctx)
	if err != nil {
		return "", err
	}
	for _, record := range records {
		switch {
		case record.Key != key:
		case l.flaw(record) == "":
			return record.Endpoint, nil
		case !record.Ready:
			if err := d.deleteImage(ctx, record); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}

// flaw says why an image must not be cloned, whatever its key.
func (l *listing) flaw(record driver.Record) string {
	switch sim, _, found := l.find(record.Endpoint); {
	case !record.Ready:
		return "its build did not finish"
	case !found:
		return "its simulator was deleted"
	case !sim.IsAvailable:
		return "its runtime was removed"
	case sim.State != stateShutdown || sim.LastBootedAt != record.Stamp:
		return "someone has booted it"
	case record.Note != noMigrationRecord && !migrationRecorded(sim.DataPath):
		return "someone has erased it"
	}
	return ""
}

func (d *Driver) build(ctx context.Context, r recipe) (string, error) {
	ctx, cancel := driver.Deadline(ctx, d.limits.Boot)
	defer cancel()
	record := driver.Record{ID: goldenPrefix + "building-" + strings.ToLower(rand.Text()), Key: r.key, Profile: r.spec.Profile, Runtime: r.spec.Runtime,
		Name: goldenPrefix + r.spec.Profile + "-" + r.key}
	if err := d.goldens().Put(record); err != nil {
		return "", err
	}
	if err := d.fill(ctx, r, &record); err != nil {
		return "", fmt.Errorf("building the golden image: %w", errors.Join(err, d.deleteImage(context.WithoutCancel(ctx), record)))
	}
	return record.Endpoint, nil
}

func (d *Driver) fill(ctx context.Context, r recipe, record *driver.Record) error {
	out, err := simctl(ctx, "create", record.ID, r.model.Identifier, r.rt.Identifier)
	if err != nil {
		return err
	}
	record.Endpoint = lastLine(out)
	if err := d.goldens().Put(*record); err != nil {
		return err
	}
	if err := d.mature(ctx, record.Endpoint); err != nil {
		return err
	}
	if _, err := simctl(ctx, "rename", record.Endpoint, record.Name); err != nil {
		driver.Note(ctx, "the golden image keeps its temporary name: %v", err) // it is known by its record
	}
	sim, err := d.simulator(ctx, record.Endpoint)
	if err != nil {
		return err
	}
	record.Ready, record.Stamp = true, sim.LastBootedAt
	if !migrationRecorded(sim.DataPath) {
		record.Note = noMigrationRecord
	}
	return d.goldens().Put(*record)
}

// deleteImage finds a simulator whose UDID was never printed by its temporary name, which is random.
func (d *Driver) deleteImage(ctx context.Context, record driver.Record) error {
	ctx, cancel := driver.Deadline(ctx, d.limits.Call)
	defer cancel()
	l, err := d.list(ctx)
	if err != nil {
		return err
	}
	udids := l.named(record.ID)
	if _, _, found := l.find(record.Endpoint); found {
		udids = []string{record.Endpoint}
	}
	for _, udid := range udids {
		if err := d.Shutdown(ctx, udid); err != nil {
			return err
		}
		if _, err := simctl(ctx, "delete", udid); err != nil {
			return err
		}
	}
	return os.Remove(d.goldens().Path(record.ID, ".json"))
}

// EnsureImage returns the golden image for spec, which it builds if need be.
func (d *Driver) EnsureImage(ctx context.Context, spec driver.Spec) (image driver.Image, err error) {
	err = d.withImage(ctx, spec, true, func(r recipe, udid string) error {
		image = driver.Image{Platform: platform, ID: udid, Profile: r.spec.Profile, Runtime: r.spec.Runtime, State: driver.ImageReady}
		return nil
	})
	return image, err
}

// Images lists this home's golden images.
func (d *Driver) Images(ctx context.Context) (all []driver.Image, err error) {
	err = d.eachImage(ctx, func(_ driver.Record, image driver.Image, _ bool) error {
		all = append(all, image)
		return nil
	})
	return all, err
}

// PruneImages deletes the stale images, or all. A clone does not need its source.
func (d *Driver) PruneImages(ctx context.Context, all bool) (pruned []driver.Image, err error) {
	err = d.eachImage(ctx, func(record driver.Record, image driver.Image, locked bool) error {
		if !all && image.State != driver.ImageStale {
			return nil
		}
		if !locked {
			driver.Note(ctx, "kept %s: another warden is building or cloning that kind of image", image.ID)
			return nil
		}
		err := d.deleteImage(ctx, record)
		if err == nil {
			pruned = append(pruned, image)
		}
		return err
	})
	return pruned, err
}

// eachImage visits every image, under its lock if that is free.
func (d *Driver) eachImage(ctx context.Context, visit func(_ driver.Record, _ driver.Image, locked bool) error) error {
	records, err := d.goldens().List()
	if err != nil || len(records) == 0 {
		return err
	}
	l, err := d.list(ctx)
	if err != nil {
		return err
	}
	xcode, err := xcodeBuild(ctx, d.limits)
	if err != nil {
		return err
	}
	var errs []error
	for _, listed := range records {
		unlock, err := driver.TryLock(d.goldens().Path(listed.Key, ".lock"))
		if record, exists := d.goldens().Get(listed.ID); err == nil && exists {
			// One that has changed since the listing cannot be judged by it.
			locked := unlock != nil && record == listed
			err = visit(record, l.image(listed, xcode, locked), locked)
		}
		if errs = append(errs, err); unlock != nil {
			unlock()
		}
	}
	return errors.Join(errs...)
}

func (l *listing) image(record driver.Record, xcode string, idle bool) driver.Image {
	image := driver.Image{Platform: platform, ID: record.Endpoint, Profile: record.Profile, Runtime: record.Runtime, State: driver.ImageStale, Note: l.flaw(record)}
	current, err := l.recipe(xcode, driver.Spec{Profile: record.Profile, Runtime: record.Runtime})
	switch {
	case !record.Ready && !idle:
		image.State, image.Note = driver.ImageBuilding, ""
	case image.Note != "":
	case err != nil || current.key != record.Key:
		image.Note = "Xcode or the runtime has changed"
	default:
		image.State = driver.ImageReady
	}
	return image
}
