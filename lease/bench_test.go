package lease

import (
	"bufio"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"warden/lease/internal/storetest"
)

// BenchmarkClaim times what a new process pays for a booted device, on a driver that costs next to nothing.
func BenchmarkClaim(b *testing.B) {
	l := newLab(b, "phone-1+")
	for b.Loop() {
		m, err := openWith(l.home, l.fakeDriver, "me", nil)
		must(b, err)
		ready(b, m, web(1, 1))
		b.StopTimer()
		must(b, m.Close())
		b.StartTimer()
	}
}

// BenchmarkTrack times what leases add to each run of a flow.
func BenchmarkTrack(b *testing.B) {
	holds, _ := ready(b, newLab(b).manager("me"), web(1, 1))
	runner := storetest.Sleeper(b)
	for b.Loop() {
		untrack, err := holds[0].Track(runner.PID)
		must(b, err)
		untrack()
	}
}

// handOver reports the mean and worst time from an event to the waiter's grant. prepare returns the event.
func handOver(b *testing.B, l *lab, prepare func() (event func() error)) {
	waiter := l.manager("waiter")
	var total, worst time.Duration
	for b.Loop() {
		event := prepare()
		next := queue(b, waiter, web(1, 1))
		time.Sleep(rand.N(20 * time.Millisecond)) // anywhere between two of the waiter's looks
		start := time.Now()
		err := event()
		holds := next()
		total, worst = total+time.Since(start), max(worst, time.Since(start))
		must(b, errors.Join(err, holds[0].Release(b.Context(), false)))
	}
	b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
	b.ReportMetric(worst.Seconds()*1000, "worst-ms")
}

func BenchmarkWakeAfterRelease(b *testing.B) {
	l := newLab(b, "phone-1+")
	holder := l.manager("holder")
	handOver(b, l, func() func() error {
		holds, _ := ready(b, holder, web(1, 1))
		return func() error { return holds[0].Release(b.Context(), false) }
	})
}

func BenchmarkWakeAfterKill(b *testing.B) {
	l := newLab(b)
	handOver(b, l, func() func() error {
		holder := l.child("hold", 0)
		out, err := holder.StdoutPipe()
		must(b, err)
		l.start(holder)
		_, err = bufio.NewReader(out).ReadString('\n')
		must(b, err)
		return holder.Process.Kill
	})
}
