package ios

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"warden/devices/internal/driver"
)

const unpackLimit = 8 << 30 // bytes

// Install installs a .app folder, or the one inside a .ipa.
func (d *Driver) Install(ctx context.Context, id, appPath string) error {
	ctx, cancel := driver.Deadline(ctx, d.limits.Install)
	defer cancel()
	app, err := driver.AppPath(appPath, ".app", ".ipa")
	if err != nil {
		return err
	}
	if _, err := d.booted(ctx, id); err != nil {
		return err
	}
	if strings.EqualFold(filepath.Ext(app), ".ipa") {
		dir, err := os.MkdirTemp("", "warden-ipa-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if app, err = unpackIPA(app, dir); err != nil {
			return fmt.Errorf("cannot install %s: %w", appPath, err)
		}
	}
	_, err = simctl(ctx, "install", id, app)
	if says(err, "in current state") {
		return driver.Dead(ctx, id, err)
	}
	return err
}

// unpackIPA returns the path of the archive's app, unpacked under dir.
func unpackIPA(ipa, dir string) (string, error) {
	archive, err := zip.OpenReader(ipa)
	if err != nil {
		return "", err
	}
	defer archive.Close()
	room := uint64(unpackLimit)
	for _, f := range archive.File {
		if f.UncompressedSize64 > room {
			return "", fmt.Errorf("it unpacks to more than the limit of %d GiB", unpackLimit>>30)
		}
		room -= f.UncompressedSize64
	}
	apps, err := fs.Glob(archive, "Payload/*.app")
	if err != nil || len(apps) != 1 {
		return "", errors.New("a .ipa must hold exactly one Payload/*.app")
	}
	bundle, err := fs.Sub(archive, apps[0])
	if err != nil {
		return "", err
	}
	app := filepath.Join(dir, path.Base(apps[0]))
	return app, os.CopyFS(app, bundle)
}
