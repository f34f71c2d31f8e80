package driver

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

func TestATailKeepsWholeLinesFromTheEnd(t *testing.T) {
	tail := &Tail{Limit: 10}
	for i := range 1000 {
		fmt.Fprintf(tail, "%03d\n", i)
	}
	if got := tail.String(); got != "[3992 earlier bytes left out]\n998\n999\n" || len(tail.data) > 20 {
		t.Errorf("got %q, holding %d bytes", got, len(tail.data))
	}
}

func FuzzPlayable(f *testing.F) {
	const large = "\x00\x00\x00\x01mdat\x00\x00\x00\x00\x00\x00\x00\x11x"
	f.Add([]byte(large))
	f.Add([]byte("\x00\x00\x00\x00mdat"))
	f.Fuzz(func(t *testing.T, noise []byte) {
		plays := func(video string) bool { return playable(strings.NewReader(video), int64(len(video))) }
		if plays(string(noise)) && !bytes.Contains(noise, []byte("moov")) {
			t.Error("a video with no index plays")
		}
		if !plays(large+"\x00\x00\x00\x08moov"+string(noise)) || plays(large+"\x00\x00\x00\x09moov") {
			t.Error("a whole index does not play, or a cut one does")
		}
	})
}
