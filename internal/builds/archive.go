package builds

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	archiveBytes    = 8 << 30 // downloaded, and again unpacked
	archiveFiles    = 200_000
	downloadTimeout = 30 * time.Minute
	gzipMagic       = "\x1f\x8b"
)

var errTooLarge = fmt.Errorf("it is larger than the limit of %d GiB or %d files", archiveBytes>>30, archiveFiles)

// download fetches a .apk, a .ipa or a .tar.gz into a staged folder, and returns the path of the app.
func download(ctx context.Context, address, platform, staged string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if failed := new(url.Error); errors.As(err, &failed) {
		return "", failed.Err // without the address, which grants access to the build
	} else if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", response.Status)
	} else if response.ContentLength > archiveBytes {
		return "", errTooLarge
	}
	body, dir := bufio.NewReader(http.MaxBytesReader(nil, response.Body, archiveBytes)), filepath.Join(staged, "apps")
	// An address need not end in the file's name. An error here comes again with the next read.
	if start, _ := body.Peek(len(gzipMagic)); string(start) == gzipMagic || isTarball(request.URL.Path) {
		return unpackApp(body, platform, dir)
	}
	name := onPlatform(platform, "app.ipa", "app.apk")
	if err := writeFile(dir, name, 0o666, body); err != nil {
		return "", err
	}
	if _, err := bundleSums(filepath.Join(dir, name)); err != nil {
		return "", fmt.Errorf("it is not a %s: %w", path.Ext(name), err)
	}
	return filepath.Join(dir, name), nil
}

func isTarball(name string) bool {
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// unpackApp unpacks a .tar.gz into dir, and returns the one app in it.
func unpackApp(archive io.Reader, platform, dir string) (string, error) {
	if err := unpack(archive, dir); err != nil {
		return "", fmt.Errorf("unpacking: %w", err)
	}
	var apps []string
	ext := onPlatform(platform, ".app", ".apk")
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ext || entry.Type() == fs.ModeSymlink || strings.HasSuffix(name, "-androidTest.apk") {
			return err
		}
		if apps = append(apps, name); entry.IsDir() {
			return fs.SkipDir // an app may hold a watch app or an App Clip
		}
		return nil
	})
	if err != nil || len(apps) != 1 {
		return "", cmp.Or(err, fmt.Errorf("the archive holds %d %s, and must hold one", len(apps), ext))
	}
	return apps[0], nil
}

func unpack(archive io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	stream, err := gzip.NewReader(archive)
	if err != nil {
		return err
	}
	files, room := tar.NewReader(stream), int64(archiveBytes)
	var links []string
	for range archiveFiles + 1 {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return checkLinks(root, links)
		} else if err != nil {
			return err
		}
		if room -= header.Size; room < 0 {
			break
		}
		name := path.Clean(header.Name)
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q would lie outside the archive's folder", header.Name)
		}
		if header.Typeflag == tar.TypeSymlink {
			links = append(links, name)
		}
		if err := unpackOne(root, name, header, files); err != nil {
			return err
		}
	}
	return errTooLarge
}

// unpackOne works through root, which refuses a path that a link leads out of.
func unpackOne(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	if strings.HasPrefix(path.Base(name), "._") {
		return nil // how macOS's tar keeps extended attributes
	}
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(name, 0o777)
	case tar.TypeReg:
		return writeIn(root, name, fs.FileMode(header.Mode)&0o111|0o666, content)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		if info, err := root.Lstat(header.Linkname); err == nil && info.Mode().IsRegular() {
			return root.Link(header.Linkname, name)
		}
	case tar.TypeXGlobalHeader:
		return nil
	}
	return fmt.Errorf("%q is not a file, a folder or a link to one of the archive's", header.Name)
}

// checkLinks runs last, since a later link can change where an earlier one leads.
func checkLinks(root *os.Root, links []string) error {
	for _, link := range links {
		if _, err := root.Stat(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %q leads outside the archive's folder", link)
		}
	}
	return nil
}

func writeFile(dir, name string, mode fs.FileMode, content io.Reader) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return writeIn(root, name, mode, content)
}

func writeIn(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if tooLarge := new(http.MaxBytesError); errors.As(err, &tooLarge) {
		err = errTooLarge
	}
	return cmp.Or(err, file.Close())
}
