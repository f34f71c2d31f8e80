package lease

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"warden/devices"
)

// fakeDriver keeps a device as a folder, so that processes can share it and be killed at any moment.
// The folder's name is the id, with the profile before its dash; a file inside says that it is booted.
type fakeDriver struct {
	devices.Driver // the calls that leases never make
	dir            string
	before         func(call string) error // runs ahead of each call that names a device, and of create
	surveys        atomic.Int32            // calls of List and Resolve

	mu    sync.Mutex // guards calls
	calls []string
}

func (d *fakeDriver) enter(call string) error {
	d.mu.Lock()
	d.calls = append(d.calls, call)
	d.mu.Unlock()
	if d.before == nil {
		return nil
	}
	return d.before(call)
}

// took returns the calls so far that changed a device.
func (d *fakeDriver) took() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return strings.Join(slices.DeleteFunc(slices.Clone(d.calls), func(call string) bool { return strings.HasPrefix(call, "health") }), ", ")
}

func (d *fakeDriver) device(id string) devices.Device {
	profile, _, _ := strings.Cut(id, "-")
	device := devices.Device{Platform: "web", ID: id, Profile: profile, State: devices.Shutdown, Owned: !strings.HasSuffix(id, "-foreign")}
	if strings.HasSuffix(id, "-usb") { // a phone, locked until it is "booted"
		device.Owned, device.Physical, device.State = false, true, devices.Unauthorized
	}
	if _, err := os.Stat(filepath.Join(d.dir, id, "booted")); err == nil {
		device.State = devices.Booted
	}
	return device
}

func (d *fakeDriver) List(context.Context) ([]devices.Device, error) {
	d.surveys.Add(1)
	entries, err := os.ReadDir(d.dir)
	var all []devices.Device
	for _, entry := range entries {
		all = append(all, d.device(entry.Name()))
	}
	return all, err
}

func (d *fakeDriver) Resolve(_ context.Context, spec devices.Spec) (devices.Spec, error) {
	d.surveys.Add(1)
	switch spec.Profile {
	case "":
		return devices.Spec{Profile: "phone"}, nil
	case "phone", "tablet":
		return spec, nil
	}
	return devices.Spec{}, &devices.SpecError{Field: "profile", Value: spec.Profile}
}

func (d *fakeDriver) Create(_ context.Context, spec devices.Spec) (devices.Device, error) {
	if err := d.enter("create"); err != nil {
		return devices.Device{}, err
	}
	for n := 1; ; n++ {
		id := fmt.Sprintf("%s-%d", spec.Profile, n)
		if err := os.Mkdir(filepath.Join(d.dir, id), 0o755); !errors.Is(err, fs.ErrExist) {
			if err == nil && d.before != nil {
				err = d.before("created " + id)
			}
			return d.device(id), err
		}
	}
}

func (d *fakeDriver) Boot(_ context.Context, id string) (devices.Device, error) {
	err := d.enter("boot " + id)
	if err == nil {
		err = os.WriteFile(filepath.Join(d.dir, id, "booted"), nil, 0o644)
	}
	return d.device(id), err
}

func (d *fakeDriver) Health(_ context.Context, id string) error {
	if err := d.enter("health " + id); err != nil || d.device(id).State == devices.Booted {
		return err
	}
	return &devices.DeadError{ID: id, Reason: "off"}
}

// errHang, from before, makes a shutdown wait for its context.
var errHang = errors.New("hang")

func (d *fakeDriver) Shutdown(ctx context.Context, id string) error {
	if err := d.enter("shutdown " + id); errors.Is(err, errHang) {
		<-ctx.Done()
		return ctx.Err()
	} else if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(d.dir, id, "booted"))
}

// lab is a WARDEN_HOME with fake devices.
type lab struct {
	*fakeDriver
	t    testing.TB
	home string
}

// newLab makes the named devices. One whose name ends in "+" is booted.
func newLab(t testing.TB, names ...string) *lab {
	l := &lab{&fakeDriver{dir: t.TempDir()}, t, t.TempDir()}
	for _, name := range names {
		id, booted := strings.CutSuffix(name, "+")
		must(t, os.Mkdir(filepath.Join(l.dir, id), 0o755))
		if booted {
			must(t, os.WriteFile(filepath.Join(l.dir, id, "booted"), nil, 0o644))
		}
	}
	return l
}

func openWith(home string, driver devices.Driver, owner string, env map[string]string) (*Manager, error) {
	m, err := Open(home)
	if err == nil {
		m.owner, m.getenv = owner, func(name string) string { return env[name] }
		m.driver = func(string) (devices.Driver, error) { return driver, nil }
	}
	return m, err
}

// manager opens the lab as owner, under the wardens that hold parents.
func (l *lab) manager(owner string, parents ...*Hold) *Manager {
	l.t.Helper()
	ids := "stale"
	for _, parent := range parents {
		ids += "," + parent.ID()
	}
	m, err := openWith(l.home, l.fakeDriver, owner, map[string]string{"WARDEN_LEASE_IDS": ids})
	must(l.t, err)
	l.t.Cleanup(func() { must(l.t, m.Close()) })
	return m
}

func web(count, limit int) Request { return Request{Platform: "web", Count: count, Max: limit} }

// ready claims devices and returns their holds with their ids, joined by spaces.
func ready(t testing.TB, m *Manager, req Request) ([]*Hold, string) {
	t.Helper()
	holds, err := m.Claim(t.Context(), req)
	must(t, err)
	var ids []string
	for _, hold := range holds {
		device, err := hold.Ready(t.Context())
		must(t, err)
		ids = append(ids, device.ID)
	}
	return holds, strings.Join(ids, " ")
}

// queue starts a claim and returns once it waits. The result is that of the claim.
func queue(t testing.TB, m *Manager, req Request) (result func() []*Hold) {
	waiting, done := make(chan struct{}), make(chan struct{})
	signal := sync.OnceFunc(func() { close(waiting) })
	req.Wait, req.OnWait = time.Minute, func(string) { signal() }
	var holds []*Hold
	var err error
	go func() {
		defer close(done)
		holds, err = m.Claim(t.Context(), req)
	}()
	select {
	case <-waiting:
	case <-done:
		t.Fatalf("the claim did not wait: %v", err)
	}
	return func() []*Hold {
		<-done
		must(t, err)
		return holds
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func wantError[E error](t testing.TB, err error, words ...string) {
	t.Helper()
	if typed, ok := errors.AsType[E](err); !ok {
		t.Fatalf("got %v, want a %T", err, typed)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
}

func leased(t testing.TB, m *Manager) string {
	t.Helper()
	leases, err := m.Leases(t.Context())
	must(t, err)
	var resources []string
	for _, lease := range leases {
		resources = append(resources, lease.Owner+":"+lease.Resource)
	}
	return strings.Join(resources, " ")
}
