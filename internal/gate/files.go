package gate

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
)

// newRunDir makes .warden/runs/<id> under root. Ids sort by time; the random end keeps
// runs of different machines apart.
func newRunDir(root string, now time.Time) (id, dir string, err error) {
	var random [2]byte
	_, _ = rand.Read(random[:]) // never fails
	id = fmt.Sprintf("%s-%06d%x", now.UTC().Format("20060102-150405"), now.Nanosecond()/1000, random)
	dir = filepath.Join(root, ".warden", "runs", id)
	if err = os.MkdirAll(filepath.Join(dir, "logs"), 0o777); err != nil {
		return "", "", fmt.Errorf("making the run's folder: %w", err)
	}
	// Rewriting it would show another run's git an empty file for a moment.
	ignore := filepath.Join(root, ".warden", ".gitignore")
	if info, missing := os.Stat(ignore); missing != nil || info.Size() == 0 {
		err = os.WriteFile(ignore, []byte("*\n"), 0o666)
	}
	return id, dir, err
}

// attemptName names the log and the output folder of one start of a runner. The numbers
// make it unique, also where the file system folds case; the id only makes it readable.
func attemptName(job *entry, start int) string {
	const maxBytes = 100
	var slug strings.Builder
	for _, r := range job.ID {
		if slug.Len() >= maxBytes {
			break
		}
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != '_' {
			r = '-'
		}
		slug.WriteRune(r)
	}
	return fmt.Sprintf("%03d-%s-%d", job.index, slug.String(), start)
}

// hashApps returns the SHA-256 of one file, or of a listing of every file in several apps or a folder.
func hashApps(apps []string) (string, error) {
	listing := sha256.New()
	for _, app := range apps {
		info, err := os.Stat(app)
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("app: %s does not exist; build it, or change the project's app", app)
		} else if err != nil {
			return "", fmt.Errorf("app: %w", err)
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
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
