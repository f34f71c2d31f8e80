package builds

import (
	"archive/zip"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// embedsJS says whether any of the apps carries the project's JavaScript. One that cannot be read may.
func embedsJS(apps []string) bool {
	return slices.ContainsFunc(apps, func(app string) bool {
		names, err := contents(app)
		return err != nil || slices.ContainsFunc(names, isBundle)
	})
}

// contents lists the files of a .app, .ipa or .apk, relative to the app's top.
func contents(app string) (names []string, err error) {
	if info, err := os.Stat(app); err == nil && info.IsDir() {
		err := fs.WalkDir(os.DirFS(app), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		})
		return names, err
	}
	archive, err := zip.OpenReader(app)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	for _, file := range archive.File {
		name := file.Name
		if inPayload, found := strings.CutPrefix(name, "Payload/"); found {
			_, name, _ = strings.Cut(inPayload, "/")
		}
		if !file.FileInfo().IsDir() {
			names = append(names, name)
		}
	}
	return names, nil
}

func isBundle(name string) bool {
	name = strings.TrimPrefix(strings.ToLower(name), "assets/")
	// Expo's development client has screens of its own in JavaScript, and loads the app's from Metro.
	for _, own := range []string{"exdevlauncher", "exdevmenu", "expo_dev_launcher"} {
		if strings.HasPrefix(name, own) {
			return false
		}
	}
	switch path.Ext(name) {
	case ".jsbundle", ".bundle", ".hbc":
		return true
	case ".js":
		// Native libraries ship scripts for their web views too, in folders of their own.
		folder, _, nested := strings.Cut(name, "/")
		return !nested || slices.Contains([]string{"_expo", "www", "www.bundle", "public", "js-modules"}, folder)
	}
	return false
}
