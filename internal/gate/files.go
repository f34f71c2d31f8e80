package gate

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
)

// newRunDir makes a folder in runs, and has git ignore the folder above. Ids sort by time; the random end keeps
// runs of different machines apart.
func newRunDir(runs string, now time.Time) (id, dir string, err error) {
	var random [2]byte
	_, _ = rand.Read(random[:]) // never fails
	id = fmt.Sprintf("%s-%06d%x", now.UTC().Format("20060102-150405"), now.Nanosecond()/1000, random)
	dir = filepath.Join(runs, id)
	if err = os.MkdirAll(filepath.Join(dir, "logs"), 0o777); err != nil {
		return "", "", fmt.Errorf("making the run's folder: %w", err)
	}
	// Rewriting it would show another run's git an empty file for a moment.
	ignore := filepath.Join(filepath.Dir(runs), ".gitignore")
	if info, missing := os.Stat(ignore); missing != nil || info.Size() == 0 {
		err = os.WriteFile(ignore, []byte("*\n"), 0o666)
	}
	return id, dir, err
}

// attemptName names the log and the output folder of one start of a runner. The numbers
// make it unique, also where the file system folds case; the id only makes it readable.
func attemptName(index int, id string, start int) string {
	const maxBytes = 100
	var slug strings.Builder
	for _, r := range id {
		if slug.Len() >= maxBytes {
			break
		}
		if !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && r != '_' {
			r = '-'
		}
		slug.WriteRune(r)
	}
	return fmt.Sprintf("%03d-%s-%d", index, slug.String(), start)
}
