package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"warden/devices"
	"warden/internal/builds"
	"warden/internal/events"
	"warden/internal/runner"
	"warden/internal/subst"
	"warden/lease"
)

// minCommandTime is the least that before, setup and after are given, however short the flows' timeout.
const minCommandTime = 15 * time.Minute

// Host is what a run needs from its caller.
type Host struct {
	// Home is $WARDEN_HOME.
	Home string
	// Kill ends, after the run's own context has, when clean-up may no longer be graceful.
	Kill    context.Context
	Readers []events.Reader
	// Skip, if not nil, is why no job may start: the run only tells that.
	Skip error
}

// run is a Gate while it runs. Workers share it, and only read it once prepared is closed.
type run struct {
	*Gate
	host  Host
	dir   string // empty for a hold, which keeps no files
	emit  func(events.Event)
	abort context.CancelCauseFunc

	jobs     []Job // the plan's, with Cached as it holds for this run
	leases   *lease.Manager
	build    builds.Build
	ports    []int // those of the run, and not of a worker
	stations []*deviceStation
	values   subst.Values
	prepared chan struct{} // closed when serve is ready and before has run

	servers  []*runner.Process // and whatever before left running
	logs     []*os.File
	watchers sync.WaitGroup
}

// logged is an error of which a log in the run's folder says more.
type logged struct {
	error
	log string
}

func (e logged) Unwrap() error { return e.error }

// Run runs the plan until ctx ends, and leaves no lease or process behind. The error says why the
// run stopped early, which the state tells too; the state is nil only if the run never began.
func (g *Gate) Run(ctx context.Context, host Host) (*events.State, error) {
	id, dir, err := newRunDir(g.plan.Runs, time.Now())
	if err != nil {
		return nil, err
	}
	stream := events.NewStream(time.Now, host.Readers...)
	r := &run{Gate: g, host: host, dir: dir, emit: stream.Emit, prepared: make(chan struct{})}
	r.jobs = g.plan.Jobs
	if g.plan.App == nil || g.plan.Recall == nil {
		r.recall()
	} else {
		r.jobs = uncached(g.plan.Jobs)
	}
	started := events.RunStarted{
		ID: id, Dir: dir, Suite: g.plan.Suite, Platform: g.plan.Platform, Batch: g.plan.Batch, Workers: g.workers(r.jobs), Passes: g.plan.Run.Passes,
	}
	for _, job := range g.plan.Jobs {
		started.Jobs = append(started.Jobs, events.Job{ID: job.ID, Required: job.Required})
	}
	r.emit(started)
	r.tellCached()

	announce := sync.OnceFunc(func() { r.emit(events.Interrupted{}) })
	unannounced := context.AfterFunc(ctx, announce)
	switch {
	case r.allCached() || ctx.Err() != nil:
	case host.Skip != nil:
		err = host.Skip
	default:
		err = r.execute(ctx)
		// Devices stay up only where there is a failure to look at.
		failed := err != nil || !stream.OK()
		if ctx.Err() != nil {
			failed = stream.AnyRed()
		}
		r.cleanUp(!failed && !g.plan.KeepUp)
	}
	var end events.RunEnded
	if !unannounced() {
		announce() // returns when the event is out
		err, end = context.Canceled, events.RunEnded{Error: "interrupted"}
	} else if err != nil {
		detail, _ := errors.AsType[logged](err)
		end = events.RunEnded{Error: err.Error(), Log: detail.log}
	}
	r.emit(end)
	return stream.State(), err
}

// execute returns when no worker runs any more.
func (r *run) execute(ctx context.Context) error {
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.watchers.Wait()
	defer r.abort(nil)

	if err := r.begin(ctx); err != nil {
		return err
	}
	if r.plan.App != nil && r.plan.Recall != nil {
		r.recall()
		if r.tellCached(); r.allCached() {
			return nil
		}
	}
	if err := r.claim(ctx); err != nil {
		return err
	}
	if _, can := r.stations[0].hold.Driver().(devices.Recorder); r.plan.Run.Record.On && !can {
		r.warn("record: warden cannot record video on %s; use the runner's own recording", r.plan.Platform)
	}
	targets, err := r.freeTargets(ctx)
	if err != nil {
		return err
	}
	// Devices boot while the servers start: both can take minutes.
	s := &scheduler{queue: newQueue(r.jobs), passes: r.plan.Run.Passes, emit: r.emit}
	if r.plan.FailFast {
		s.failFast = r.abort
	}
	var preparing sync.WaitGroup
	preparing.Go(func() {
		if err := r.prepare(ctx, targets); err != nil {
			r.abort(err)
		}
	})
	var workers sync.WaitGroup
	for _, station := range r.stations {
		workers.Go(func() { s.work(ctx, station) })
	}
	workers.Wait()
	if !s.queue.isFinished() {
		r.abort(r.noDeviceLeft()) // an earlier cause stands
	}
	preparing.Wait()
	if _, fast := errors.AsType[FailedFast](context.Cause(ctx)); fast && s.queue.isFinished() {
		return nil // there was nothing left to stop
	}
	return context.Cause(ctx)
}

func (r *run) prepare(ctx context.Context, targets []target) error {
	if err := r.startServes(ctx, targets); err != nil {
		return err
	}
	if err := r.runBefore(ctx); err != nil {
		return err
	}
	r.emit(events.Step{})
	close(r.prepared)
	return nil
}

func (r *run) noDeviceLeft() error {
	err := errors.New("no device is left to run flows on")
	for _, station := range r.stations {
		err = errors.Join(err, station.failure)
	}
	return err
}

func (r *run) runBefore(ctx context.Context) error {
	if r.before.Empty() {
		return nil
	}
	const log = "logs/before.log"
	// Not in the run's folder: that is kept and shared, and exports are often secrets.
	file, err := os.CreateTemp("", "warden-env-")
	if err != nil {
		return err
	}
	file.Close()
	defer os.Remove(file.Name())

	r.emit(events.Step{Text: "running before"})
	p, err := r.startShell(r.before, with(r.values, nil, map[string]string{exportsVariable: file.Name()}), log)
	if err != nil {
		return fmt.Errorf("starting before: %w", err)
	}
	r.servers = append(r.servers, p)
	_, failure := AwaitCommand(ctx, "before", p, r.plan.Run.Timeout)
	exports, err := readExports(file.Name())
	r.values = with(r.values, nil, exports)
	if failure != nil {
		return logged{failure, log}
	} else if err != nil {
		return logged{fmt.Errorf("before: %w", err), log}
	}
	return r.checkLaterCommands(r.values)
}

// runAfter only warns of a failure: the gate's verdict is about the flows.
func (r *run) runAfter() {
	if r.after.Empty() || r.allCached() || r.host.Kill.Err() != nil {
		return
	}
	const log = "logs/after.log"
	r.emit(events.Step{Text: "running after"})
	p, err := r.startShell(r.after, r.values, log)
	if err != nil {
		r.warn("after did not start: %v", err)
		return
	}
	defer p.End(runner.ShortGrace)
	if _, err := AwaitCommand(r.host.Kill, "after", p, r.plan.Run.Timeout); err != nil {
		r.warn("%v; see %s", err, filepath.Join(r.dir, log))
	}
}

func (r *run) warn(format string, args ...any) {
	r.emit(events.Warning{Text: fmt.Sprintf(format, args...)})
}

// AwaitCommand waits for a command that is not a flow, and returns an error unless it exits 0.
// timeout is the flows' own.
func AwaitCommand(ctx context.Context, name string, p *runner.Process, timeout time.Duration) (int, error) {
	limit := max(timeout, minCommandTime)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, runner.ErrHung)
	defer cancel()
	switch code := p.Wait(ctx); {
	case code == 0:
		return 0, nil
	case errors.Is(context.Cause(ctx), runner.ErrHung):
		return code, fmt.Errorf("%s did not end within %s", name, limit)
	default:
		return code, fmt.Errorf("%s exited with code %d", name, code)
	}
}

func (r *run) openLog(name string) (*os.File, error) {
	if r.dir == "" {
		return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	}
	return os.OpenFile(filepath.Join(r.dir, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
}

func (r *run) task(values subst.Values, log *os.File, track func(int) (func(), error)) runner.Task {
	return runner.Task{Values: values, Dir: r.plan.Dir, Log: log, Track: track, Kill: r.host.Kill}
}

// startShell starts a command that belongs to the run and not to one device.
func (r *run) startShell(command subst.Script, values subst.Values, logName string) (*runner.Process, error) {
	log, err := r.openLog(logName)
	if err != nil {
		return nil, err
	}
	r.logs = append(r.logs, log)
	return runner.StartShell(r.task(values, log, r.trackForRun), command)
}

// cleanUp undoes the run in reverse: after may still need the servers and the devices.
func (r *run) cleanUp(shutdown bool) {
	r.runAfter()
	if len(r.plan.Run.Serve) > 0 && len(r.servers) > 0 {
		r.emit(events.Step{Text: "stopping serve"})
	}
	for _, p := range slices.Backward(r.servers) {
		p.End(runner.LongGrace)
	}
	r.release(shutdown)
	for _, log := range r.logs {
		log.Close()
	}
}
