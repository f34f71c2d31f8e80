package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/target"

	"warden/devices/internal/driver"
)

// logged returns the log of a run, once the driver has heard each of await.
func (l lab) logged(run func(await func(...string))) string {
	l.t.Helper()
	finish, err := l.d.Log(l.t.Context(), l.id)
	must(l.t, err)
	listening, _ := l.d.consoles.Load(l.id)
	run(func(wants ...string) {
		ctx, cancel := driver.Deadline(l.t.Context(), 30*time.Second)
		defer cancel()
		for _, want := range wants {
			if driver.Poll(ctx, 5*time.Millisecond, func() (bool, error) { return strings.Contains(listening.(*console).log.String(), want), nil }) != nil {
				l.t.Fatalf("no %q in\n%s", want, listening.(*console).log.String())
			}
		}
	})
	path := filepath.Join(l.t.TempDir(), "console.log")
	must(l.t, finish(l.t.Context(), path))
	log, err := os.ReadFile(path)
	must(l.t, err)
	return string(log)
}

func TestTheConsoleLog(t *testing.T) {
	l, url := boot(t, ""), site(t)
	l.reset()
	expect(t, "an idle run's log", l.logged(func(func(...string)) {}), "")
	if !l.d.watches[l.id].clean() {
		t.Error("listening to an idle run costs a full reset")
	}

	var p tab
	first := l.logged(func(await func(...string)) {
		p = l.connect()
		p.visit(url)
		p.eval(`console.warn("日本語", 7, {a: 1}, null, undefined); setTimeout(function pay() { null.total }); Promise.reject(new Error("declined")); 0`)
		p.eval(`fetch("` + url + `/sw.js", {integrity: "sha256-AAAA"}).catch(() => 0)`)
		await("console.warning 日本語 7 Object {a: 1} null undefined", "Uncaught TypeError", "at pay", "Uncaught (in promise) Error: declined", "/sw.js")
		popup := p.open(target.CreateTargetParams{})
		popup.visit(url)
		popup.eval(`console.log("from a second page")`)
		await("from a second page")
		popup.close()
		p.visit(url + "/next")
		p.eval(`console.log("the last words")`)
	})
	if !strings.Contains(first, "declined") || !strings.Contains(first, "the last words") {
		t.Errorf("the first pass logged\n%s", first)
	}

	second := l.logged(func(await func(...string)) {
		p.eval(`for (let i = 0; i < 50; i++) console.log("x".repeat(100000)); console.log("the end")`)
		await("the end")
	})
	if len(second) > driver.LogLimit+100 || !strings.Contains(second[:100], "earlier bytes left out") {
		t.Errorf("a flood left %d bytes, from %q", len(second), second[:100])
	}

	third := l.logged(func(await func(...string)) {
		p.eval(`console.log("about to ask")`)
		await("about to ask")
		p.block(`alert("sure?")`)
		p.Conn.Close()
		must(t, l.d.Screenshot(t.Context(), l.id, filepath.Join(t.TempDir(), "shot.png")))
	})
	if strings.Contains(third, "the end") || !strings.Contains(third, "about to ask") {
		t.Errorf("the third pass logged %.200q", third)
	}
}

func TestIdleRunsShareAConsoleThatMissesNothing(t *testing.T) {
	l, url := boot(t, ""), site(t)
	l.reset()
	var used [2]*console
	for i := range used {
		l.logged(func(func(...string)) { c, _ := l.d.consoles.Load(l.id); used[i] = c.(*console) })
	}
	if used[0] != used[1] {
		t.Error("the second idle run connected anew")
	}
	p := l.connect()
	p.visit(url) // between runs
	l.logged(func(await func(...string)) {
		p.eval(`console.log("heard")`)
		await("heard")
	})
}

// BenchmarkLogOfAPassingRun is what the log adds to a run that does not fail.
func BenchmarkLogOfAPassingRun(b *testing.B) {
	l := boot(b, "")
	for b.Loop() {
		finish, err := l.d.Log(b.Context(), l.id)
		must(b, err)
		must(b, finish(b.Context(), ""))
	}
}
