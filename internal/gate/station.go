package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"warden/devices"
	"warden/internal/events"
	"warden/internal/runner"
	"warden/internal/subst"
	"warden/lease"
)

// deviceStation is one worker's leased device. Only that worker touches it until the run cleans up.
type deviceStation struct {
	*run
	worker      int
	workerPorts []int

	hold     *lease.Hold // nil between a lost device and its replacement
	device   devices.Device
	onDevice subst.Values
	setupRun *runner.Process // what setup left running lives as long as the lease
	setupLog *os.File
	failure  error // why the worker last had no device

	seq     int    // counts the flows that this worker has begun
	current *entry // the flow that seq stands for
}

var errLeaseLost = errors.New("its lease was released from elsewhere")

func (s *deviceStation) status(status events.WorkerStatus) {
	s.emit(events.WorkerChanged{Worker: s.worker, Device: s.device.Name, Status: status})
}

// leased returns a context that also ends when the device's lease is lost.
func (s *deviceStation) leased(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.hold.Context(), func() { cancel(errLeaseLost) })
	return ctx, func(cause error) { stop(); cancel(cause) }
}

func (s *deviceStation) open(ctx context.Context) error {
	if s.hold == nil {
		s.status(events.Replacing)
		holds, err := s.leases.Claim(ctx, s.request(1, nil))
		if err != nil {
			return s.giveUp(ctx, events.Dropped, fmt.Errorf("no replacement: %w", err))
		}
		s.hold = holds[0]
	}
	onLease, cancel := s.leased(ctx)
	defer cancel(nil)

	s.status(events.Booting)
	device, err := s.hold.Ready(onLease)
	if err != nil {
		if _, dead := errors.AsType[*devices.DeadError](err); dead || s.hold.Context().Err() != nil {
			return s.giveUp(ctx, events.Lost, err)
		}
		return s.giveUp(ctx, events.Dropped, err)
	}
	s.device = device
	s.status(events.Booted)
	select {
	case <-s.prepared:
		err = s.furnish(onLease)
	case <-onLease.Done():
		err = context.Cause(onLease)
	}
	if err == nil {
		s.status(events.Ready)
		return nil
	} else if death := s.probe(ctx); death != nil {
		return s.giveUp(ctx, events.Lost, death)
	}
	return s.giveUp(ctx, events.Dropped, err)
}

// giveUp reports why the device is of no use, and returns the error that tells the scheduler
// whether to try another. Once ctx has ended, whatever failed did so for that reason.
func (s *deviceStation) giveUp(ctx context.Context, status events.WorkerStatus, why error) error {
	if ctx.Err() != nil {
		s.status(events.Waiting)
		return ctx.Err()
	}
	s.failure = fmt.Errorf("%s: %w", cmp.Or(s.device.Name, fmt.Sprintf("worker %d", s.worker)), why)
	s.emit(events.WorkerChanged{Worker: s.worker, Status: status, Detail: why.Error()})
	if status == events.Lost {
		return errLost
	}
	return why
}

// probe returns why the device is lost, or nil if it is not known to be.
func (s *deviceStation) probe(ctx context.Context) error {
	if s.hold.Context().Err() != nil {
		return errLeaseLost
	}
	if ctx.Err() == nil {
		if dead, ok := errors.AsType[*devices.DeadError](s.hold.Driver().Health(ctx, s.device.ID)); ok {
			return dead
		}
	}
	return nil
}

// furnish slims the device, installs the app and runs setup.
func (s *deviceStation) furnish(ctx context.Context) (err error) {
	s.onDevice = s.deviceValues(s.values, s.worker, s.device, s.hold.ID(), s.workerPorts)
	result := events.SetupEnded{Worker: s.worker, UDID: s.device.ID, Log: fmt.Sprintf("logs/setup-%d.log", s.worker)}
	if s.setupLog, err = s.openLog(result.Log); err != nil {
		return err
	}
	result.Slim = s.slim(ctx)
	if err = s.install(ctx); err == nil {
		result.ExitCode, err = s.runSetup(ctx)
	}
	if err != nil {
		if ctx.Err() != nil {
			fmt.Fprintln(s.setupLog, "# stopped: the run no longer needs this device")
			return err
		}
		fmt.Fprintf(s.setupLog, "# %v\n", err)
		result.Error, result.ExitCode = err.Error(), cmp.Or(result.ExitCode, 1)
		err = fmt.Errorf("%w; see %s", err, filepath.Join(s.dir, result.Log))
	}
	s.emit(result)
	return err
}

func (s *deviceStation) slim(ctx context.Context) *events.Slim {
	slimmer, ok := s.hold.Driver().(devices.Slimmer)
	if !ok || !s.plan.Run.Slim.On {
		return nil
	}
	s.status(events.Slimming)
	result, err := slimmer.Slim(ctx, s.device.ID)
	fmt.Fprintf(s.setupLog, "# slim: %d services are off\n", len(result.Disabled))
	slim := &events.Slim{Disabled: len(result.Disabled)}
	if err != nil && ctx.Err() == nil {
		slim.Error = err.Error()
		s.warn("%s was not slimmed, and runs as it is: %v", s.device.Name, err)
	}
	return slim
}

func (s *deviceStation) install(ctx context.Context) error {
	for _, app := range s.plan.Apps {
		s.status(events.Installing)
		if err := s.hold.Driver().Install(ctx, s.device.ID, app); err != nil {
			return fmt.Errorf("installing %s: %w", filepath.Base(app), err)
		}
		fmt.Fprintf(s.setupLog, "# installed %s\n", app)
	}
	return nil
}

func (s *deviceStation) runSetup(ctx context.Context) (code int, err error) {
	if s.setup.Empty() {
		return 0, nil
	}
	s.status(events.SettingUp)
	if s.setupRun, err = runner.StartShell(s.task(s.onDevice, s.setupLog, s.hold.Track), s.setup); err != nil {
		return 0, fmt.Errorf("starting setup: %w", err)
	}
	return s.awaitCommand(ctx, "setup", s.setupRun)
}

// reset counts a device that cannot be cleared as lost: a flow must not meet another's cookies.
func (s *deviceStation) reset(ctx context.Context) error {
	if s.hold.Context().Err() != nil {
		return s.giveUp(ctx, events.Lost, errLeaseLost)
	}
	if resetter, ok := s.hold.Driver().(devices.Resetter); ok {
		onLease, cancel := s.leased(ctx)
		defer cancel(nil)
		if err := resetter.Reset(onLease, s.device.ID); err != nil {
			return s.giveUp(ctx, events.Lost, err)
		}
	}
	return nil
}

// discard shuts the device down, so that a half-dead one is booted afresh by whoever gets it next.
func (s *deviceStation) discard() {
	s.close(true)
	s.current = nil
}

func (s *deviceStation) close(shutdown bool) {
	if s.setupRun != nil {
		s.setupRun.End(runner.ShortGrace)
	}
	if s.setupLog != nil {
		s.setupLog.Close()
	}
	if s.hold != nil {
		s.releaseHold(s.hold, shutdown)
	}
	s.hold, s.device, s.setupRun, s.setupLog = nil, devices.Device{}, nil, nil
}
