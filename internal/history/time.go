package history

import (
	"strings"
	"time"
)

// Time is a moment in Unix milliseconds, written as ISO 8601 in UTC. Zero is no time.
type Time int64

// At returns t to the millisecond.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Time returns the moment in the local zone.
func (t Time) Time() time.Time { return time.UnixMilli(int64(t)) }

func (t Time) String() string { return t.Time().UTC().Format("2006-01-02T15:04:05.000Z") }

// MarshalText implements encoding.TextMarshaler.
func (t Time) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Time) UnmarshalText(text []byte) error {
	// YAML allows a space for the T, and a record that went through PyYAML has one.
	parsed, err := time.Parse(time.RFC3339Nano, strings.Replace(string(text), " ", "T", 1))
	*t = At(parsed)
	return err
}
