package history

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	tempPrefix = ".tmp-"
	// tempLife is how long an import or a merge may take before its folder counts as left behind.
	tempLife = 24 * time.Hour
)

// Prune removes the ended runs beyond the newest keep, and gives the killed ones that stay their run.yaml.
// It never removes a live run, one whose id is in spare, or a folder that it cannot read as a run.
func (s *Store) Prune(keep int, spare ...string) error {
	runs, _, err := s.List()
	problems := []error{err}
	spared := map[string]bool{}
	for _, id := range spare {
		spared[id] = true
	}
	for _, run := range runs {
		if run.Status == Running {
			continue
		}
		dir := filepath.Join(s.RunsDir(), run.ID)
		if keep--; keep < 0 && !spared[run.ID] {
			err = s.remove(dir)
		} else if err = nil; run.Status == Aborted {
			err = Settle(dir)
		}
		if !errors.Is(err, fs.ErrNotExist) { // another process prunes too
			problems = append(problems, err)
		}
	}
	s.removeLeftovers()
	return errors.Join(problems...)
}

// remove hides a run first, so that no reader sees half of it.
func (s *Store) remove(dir string) error {
	hidden := filepath.Join(s.RunsDir(), tempPrefix+filepath.Base(dir))
	if err := os.Rename(dir, hidden); err != nil {
		return err
	}
	return os.RemoveAll(hidden)
}

func (s *Store) removeLeftovers() {
	entries, _ := os.ReadDir(s.RunsDir())
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > tempLife {
			_ = os.RemoveAll(filepath.Join(s.RunsDir(), entry.Name()))
		}
	}
}

// Settle gives the run in dir its run.yaml if it was killed, so that other tools can read it. Any other run is left alone.
func Settle(dir string) error {
	unlock, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer unlock()
	record := filepath.Join(dir, FileName)
	if checkRegular(record) == nil {
		return nil
	}
	run, err := ReadDir(dir)
	if err != nil || run.Status == Running || checkRegular(record) == nil {
		return err
	}
	if err := run.Save(); err != nil {
		return err
	}
	return os.Remove(filepath.Join(dir, JournalName))
}
