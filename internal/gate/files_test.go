package gate

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestRunIDsAreUniqueAndSortByTime(t *testing.T) {
	root, at := filepath.Join(t.TempDir(), "runs"), time.Date(2026, 1, 2, 9, 59, 59, 999_990_000, time.UTC)
	var ids []string
	for range 20 {
		id, _, err := newRunDir(root, at)
		if err != nil {
			t.Fatal(err)
		}
		ids, at = append(ids, id), at.Add(time.Microsecond)
	}
	if !strings.HasPrefix(ids[0], "20260102-095959-999990") || !slices.IsSorted(ids) || len(slices.Compact(ids)) != 20 {
		t.Errorf("ids: %v", ids)
	}
}

func TestAttemptName(t *testing.T) {
	for id, want := range map[string]string{
		"../a b/c":               "007----a-b-c-2",
		"購入/क्रय":                "007-購入-क्रय-2",
		strings.Repeat("é", 300): "007-" + strings.Repeat("é", 50) + "-2",
	} {
		if got := attemptName(7, id, 2); got != want {
			t.Errorf("%q gave %q, want %q", id, got, want)
		}
	}
}

func TestReadExports(t *testing.T) {
	path := filepath.Join(t.TempDir(), "env")
	if err := os.WriteFile(path, []byte("\uFEFFA=x=$y 'z'\r\n\n# note\nexport B=\nsecret words\nC=3"), 0o600); err != nil {
		t.Fatal(err)
	}
	got, err := readExports(path)
	if want := map[string]string{"A": "x=$y 'z'", "B": "", "C": "3"}; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if err == nil || err.Error() != "line 5 of $WARDEN_ENV is not NAME=value" {
		t.Errorf("got %v", err)
	}
}
