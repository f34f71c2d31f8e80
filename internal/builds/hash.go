package builds

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// hashApps returns the SHA-256 of one file, or of a listing of every file in several apps or a folder.
func hashApps(apps []string) (string, error) {
	listing := sha256.New()
	for _, app := range apps {
		info, err := statApp(app)
		if err != nil {
			return "", err
		}
		hash := hashFile
		if info.IsDir() {
			hash = hashFolder
		}
		sum, err := hash(app)
		if err != nil {
			return "", fmt.Errorf("app: %w", err)
		} else if len(apps) == 1 {
			return sum, nil
		}
		fmt.Fprintln(listing, sum)
	}
	return hex.EncodeToString(listing.Sum(nil)), nil
}

func hashFolder(dir string) (string, error) {
	listing := sha256.New()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var content string
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink:
			content, err = os.Readlink(filepath.Join(dir, name))
		case entry.Type().IsRegular():
			content, err = hashFile(filepath.Join(dir, name))
		}
		fmt.Fprintf(listing, "%q %q\n", name, content)
		return err
	})
	return hex.EncodeToString(listing.Sum(nil)), err
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return hashReader(file)
}

func hashReader(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func statApp(app string) (fs.FileInfo, error) {
	info, err := os.Stat(app)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("app: %s does not exist; build it, or change the project's app", app)
	} else if err != nil {
		return nil, fmt.Errorf("app: %w", err)
	}
	return info, nil
}

// digest hashes a list so that no two lists are alike.
func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
