package evidence

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// What one folder holds at most. Past a limit, the journal says what it leaves out.
const (
	maxConsoleLines = 5000
	maxRequests     = 5000
	maxBodyBytes    = 32 << 20
	maxCaptureBytes = 256 << 20 // see Full
)

// Writer fills one folder. Any goroutine may use it. A failure to write never stops a flow:
// Close returns the first.
type Writer struct {
	dir  string
	mask masker

	mu           sync.Mutex // guards the rest
	journal      *os.File
	err          error
	saved        map[string]bool
	omitted      map[string]bool
	consoleLines int
	bodyBytes    int
	captureBytes int
}

// Create starts a folder. Every text passes through mask before it is written; nil hides only
// what is always hidden: credentials in headers, bodies and URLs, and password inputs.
func Create(dir string, mask func(string) string) (*Writer, error) {
	if mask == nil {
		mask = func(s string) string { return s }
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	journal, err := os.Create(filepath.Join(dir, journalName))
	if err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, mask: mask, journal: journal, saved: map[string]bool{}, omitted: map[string]bool{}}
	w.append(record{Version: Version})
	return w, nil
}

// Close ends the folder.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return cmp.Or(w.err, w.journal.Close())
}

func (w *Writer) append(r record) {
	line, err := json.Marshal(r)
	if err == nil {
		_, err = w.journal.Write(append(line, '\n'))
	}
	w.err = cmp.Or(w.err, err)
}

func (w *Writer) omit(format string, limit int) {
	if !w.omitted[format] {
		w.omitted[format] = true
		w.append(record{Omitted: fmt.Sprintf(format, limit)})
	}
}

// Step records a step, in place of any earlier record with its round and number.
func (w *Writer) Step(s Step) {
	s = w.mask.step(s)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.append(record{Step: &s})
}

// Console records a line.
func (w *Writer) Console(c Console) {
	c.Text = w.mask.payload(c.Text, maxText)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.consoleLines++; w.consoleLines > maxConsoleLines {
		w.omit("console lines after the first %d", maxConsoleLines)
		return
	}
	w.append(record{Console: &c})
}

// Request records a request, in place of any earlier record with its ID.
func (w *Writer) Request(r Request) {
	r = w.mask.request(r)
	w.mu.Lock()
	defer w.mu.Unlock()
	if r.ID > maxRequests {
		w.omit("requests after the first %d", maxRequests)
		return
	}
	if w.bodyBytes += len(r.RequestBody) + len(r.ResponseBody); w.bodyBytes > maxBodyBytes {
		w.omit("bodies after the first %d MiB", maxBodyBytes>>20)
		r.RequestBody, r.ResponseBody = "", ""
	}
	w.append(record{Request: &r})
}

// Full reports whether the captures have used their room, so that only a failure should add to them.
func (w *Writer) Full() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.captureBytes > maxCaptureBytes
}

// Screenshot saves a PNG, JPEG or WebP image, and returns its path for Files, or "" if it could not.
func (w *Writer) Screenshot(image []byte) string {
	extension := ".png"
	if bytes.HasPrefix(image, []byte("\xff\xd8")) {
		extension = ".jpg"
	} else if bytes.HasPrefix(image, []byte("RIFF")) {
		extension = ".webp"
	}
	return w.save(image, extension)
}

// DOM is Screenshot for a DOM.
func (w *Writer) DOM(d DOM) string {
	data, _ := json.Marshal(d.Masked(w.mask)) // a box is never NaN, so plain data always encodes
	return w.save(data, ".dom.json")
}

// ARIA is Screenshot for an accessibility tree.
func (w *Writer) ARIA(a ARIA) string {
	data, _ := json.Marshal(a.Masked(w.mask)) // plain data always encodes
	return w.save(data, ".aria.json")
}

// save needs no rename: nothing names the file until it is whole.
func (w *Writer) save(data []byte, extension string) string {
	name := digest(data) + extension
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.saved[name] {
		if err := os.WriteFile(filepath.Join(w.dir, name), data, 0o666); err != nil {
			w.err = cmp.Or(w.err, err)
			return ""
		}
		w.saved[name] = true
		w.captureBytes += len(data)
	}
	return name
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

const hashPrefix, hashDigits = "ss:", 8

// Hash returns the short name that finds a screenshot: "ss:" and 8 hex digits of its SHA-256.
func Hash(image []byte) string { return hashPrefix + digest(image)[:hashDigits] }

// Hash returns that of the screenshot without reading it, or "" if there is none.
func (f Files) Hash() string {
	if len(f.Screenshot) < hashDigits {
		return ""
	}
	return hashPrefix + f.Screenshot[:hashDigits]
}
