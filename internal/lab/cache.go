package lab

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const partialPrefix = "partial-"

// cache keeps the files that clients have sent, each under its SHA-256.
type cache struct {
	dir   string
	limit int64 // bytes

	trimming sync.Mutex
}

func (c *cache) open() error {
	partial, _ := fs.Glob(os.DirFS(c.dir), partialPrefix+"*") // the pattern is sound
	for _, name := range partial {
		_ = os.Remove(filepath.Join(c.dir, name)) // the next start may do better
	}
	return errors.Join(os.MkdirAll(c.dir, 0o700), c.trim())
}

// get returns nil if the cache does not have the file.
func (c *cache) get(hash string) *os.File {
	if sum, err := hex.DecodeString(hash); err != nil || len(sum) != sha256.Size {
		return nil
	}
	path := filepath.Join(c.dir, hash)
	_ = os.Chtimes(path, time.Time{}, time.Now()) // only the order of eviction depends on it
	f, _ := os.Open(path)
	return f
}

// put keeps what passes from one to the other under the hash that it turns out to have, so that no client can poison another's.
func (c *cache) put(to io.Writer, from io.Reader) (hash string, err error) {
	partial, err := os.CreateTemp(c.dir, partialPrefix)
	if err != nil {
		return "", err
	}
	defer os.Remove(partial.Name())
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(to, partial, sum), from)
	if err = errors.Join(err, partial.Close()); err != nil {
		return "", err
	}
	hash = hex.EncodeToString(sum.Sum(nil))
	return hash, os.Rename(partial.Name(), filepath.Join(c.dir, hash))
}

// trim removes the files that were used longest ago, until the rest are within the limit.
func (c *cache) trim() error {
	c.trimming.Lock()
	defer c.trimming.Unlock()
	entries, err := os.ReadDir(c.dir)
	var kept []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(info.Name(), partialPrefix) {
			kept = append(kept, info)
		}
	}
	slices.SortFunc(kept, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range kept {
		if total += info.Size(); total > c.limit {
			err = errors.Join(err, os.Remove(filepath.Join(c.dir, info.Name())))
		}
	}
	return err
}
