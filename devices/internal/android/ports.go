package android

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"warden/devices/internal/driver"
)

// An emulator's console port is even, and adb's is the next.
const (
	firstPort   = 5554
	lastScanned = 5584 // a restarted adb server finds emulators up to here by itself
	lastPort    = 5682
)

// consolePorts starts far from 5554, which the user's own emulators take first.
func consolePorts() []int {
	var ports []int
	for port := lastScanned; port >= firstPort; port -= 2 {
		ports = append(ports, port)
	}
	for port := lastScanned + 2; port <= lastPort; port += 2 {
		ports = append(ports, port)
	}
	return ports
}

func serialOf(port int) string { return "emulator-" + strconv.Itoa(port) }

// portOf returns 0 for a serial that is not an emulator's.
func portOf(serial string) int {
	if digits, ok := strings.CutPrefix(serial, "emulator-"); ok {
		port, _ := strconv.Atoi(digits)
		return port
	}
	return 0
}

// portsFree tries more than once, as another warden's probe holds a port for an instant.
func portsFree(console int) bool {
	for range 3 {
		if canListen(console) && canListen(console+1) {
			return true
		}
		time.Sleep(3 * time.Millisecond)
	}
	return false
}

func canListen(port int) bool {
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	return err == nil && listener.Close() == nil
}

// reserve records a new device on a free port. The port is its id, so a link in the shared folder
// keeps other WARDEN_HOMEs off that port for as long as the record exists.
func (d *Driver) reserve(ctx context.Context, spec driver.Spec) (driver.Record, error) {
	unlock, err := driver.Lock(ctx, filepath.Join(driver.SharedDir(), "emulator-ports.lock"))
	if err != nil {
		return driver.Record{}, err
	}
	defer unlock()
	records, err := d.store.List()
	if err != nil {
		return driver.Record{}, err
	}
	for _, port := range consolePorts() {
		r := driver.Record{ID: serialOf(port), Name: driver.FreeName(spec.Profile, records), Profile: spec.Profile, Runtime: spec.Runtime}
		path, link := d.store.Path(r.ID, ".json"), filepath.Join(driver.SharedDir(), r.ID)
		if exists(path) || exists(link) || !portsFree(port) {
			continue
		}
		_ = os.Remove(link) // dangling, if it is there at all
		if err := os.Symlink(path, link); err != nil {
			return driver.Record{}, err
		}
		return r, d.store.Put(r)
	}
	return driver.Record{}, errors.New("every emulator port from 5554 to 5682 is in use or belongs to another device")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
