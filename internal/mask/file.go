package mask

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// sniffBytes is how far into a file a NUL says that it is not text, as git judges it.
const sniffBytes = 8000

// Tree masks the text files at and below path, which another program has written. It follows no link.
func (s *Set) Tree(path string) error {
	if s.Empty() {
		return nil
	}
	var failures []error
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			err = s.file(path)
		}
		if !errors.Is(err, fs.ErrNotExist) {
			failures = append(failures, err)
		}
		return nil
	})
	return errors.Join(failures...)
}

// file replaces the file and does not write in it, as it may be a hard link to one of the user's.
func (s *Set) file(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if found, err := s.inText(file); !found {
		return err
	}
	masked, err := os.CreateTemp(filepath.Dir(path), ".masked-")
	if err != nil {
		return err
	}
	defer os.Remove(masked.Name())
	w := s.Writer(masked)
	_, err = io.Copy(w, io.NewSectionReader(file, 0, info.Size()))
	if err = errors.Join(err, w.Flush(), masked.Chmod(info.Mode()), masked.Close()); err != nil {
		return err
	}
	return os.Rename(masked.Name(), path)
}

// inText reports whether r is text that holds a secret.
func (s *Set) inText(r io.Reader) (bool, error) {
	forms, chunk := s.snapshot(), make([]byte, 64<<10)
	var data []byte
	for first := true; ; first = false {
		n, err := r.Read(chunk)
		if first && bytes.IndexByte(chunk[:min(n, sniffBytes)], 0) >= 0 {
			return false, nil
		}
		data = append(data, chunk[:n]...)
		switch {
		case len(find(forms, data)) > 0:
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
		data = append(data[:0], data[undecided(forms, data):]...)
	}
}
