package lease

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"warden/internal/proc"
	"warden/internal/standin"
)

// TestMain lets the test binary play another warden, as `ROLE HOME DEVICES SEED` under LEASE_TEST_CHILD.
func TestMain(m *testing.M) {
	standin.Main()
	if os.Getenv("LEASE_TEST_CHILD") == "" {
		os.Exit(m.Run())
	}
	if err := play(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Println("failed:", strings.ReplaceAll(err.Error(), "\n", " "))
		os.Exit(1)
	}
}

const crowdMax = 3

func play(role, home, dir, seed string) error {
	driver := &fakeDriver{dir: dir}
	if role == "open" {
		_, _ = io.ReadAll(os.Stdin) // so that all start together
	}
	m, err := openWith(home, driver, "child "+seed, map[string]string{"WARDEN_LEASE_IDS": os.Getenv("WARDEN_LEASE_IDS")})
	if err != nil {
		return err
	}
	defer m.Close()
	n, _ := strconv.ParseUint(seed, 10, 64)
	random := rand.New(rand.NewPCG(n, 0))
	switch role {
	case "open":
		_, err = m.Claim(context.Background(), web(1, 100))
	case "create", "created phone-1":
		driver.before = func(call string) error {
			if call == role {
				fmt.Println("creating")
				time.Sleep(time.Hour)
			}
			return nil
		}
		err = useDevices(m, driver, web(1, 1), 0)
	case "borrow":
		err = useDevices(m, driver, web(1, 1), 0)
	case "hold":
		err = useDevices(m, driver, web(1, 1), time.Hour)
	case "crowd":
		for err == nil {
			req := web(1+random.IntN(crowdMax), crowdMax)
			req.Wait = time.Minute
			err = useDevices(m, driver, req, 5*time.Millisecond)
		}
	}
	return err
}

// useDevices runs a runner on each device of a claim for d. The runner keeps the kernel's lock on its device,
// even after this process is killed, so that a double grant or a leftover shows as a lock that is taken.
func useDevices(m *Manager, driver *fakeDriver, req Request, d time.Duration) error {
	ctx := context.Background()
	holds, err := m.Claim(ctx, req)
	if err != nil {
		return err
	}
	for _, hold := range holds {
		device, err := hold.Ready(ctx)
		if err != nil {
			return err
		}
		lock, err := os.Create(filepath.Join(driver.dir, device.ID, "lock"))
		if err != nil {
			return err
		}
		runner := exec.Command("sleep", "60")
		runner.Stdin = lock
		_, err = proc.Start(runner, func(id proc.ID) error {
			if _, err := hold.Track(id.PID); err != nil {
				return err
			}
			return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		})
		if err := errors.Join(err, lock.Close()); err != nil {
			return fmt.Errorf("starting on %s: %w", device.ID, err)
		}
		go func() { _ = runner.Wait() }()
	}
	fmt.Println("holding", len(holds))
	time.Sleep(d)
	for _, hold := range holds {
		err = errors.Join(err, hold.Release(ctx, false))
	}
	return err
}

func (l *lab) child(role string, seed int) *exec.Cmd {
	cmd := exec.Command(os.Args[0], role, l.home, l.dir, strconv.Itoa(seed))
	cmd.Env, cmd.Stderr = []string{"LEASE_TEST_CHILD=1", "GORACE=atexit_sleep_ms=0", "PATH=" + os.Getenv("PATH")}, os.Stderr
	return cmd
}

func (l *lab) start(cmd *exec.Cmd) *exec.Cmd {
	must(l.t, cmd.Start())
	l.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return cmd
}

func TestManyProcessesOpenAFreshDatabaseAtOnce(t *testing.T) {
	l := newLab(t)
	gate, opener, err := os.Pipe()
	must(t, err)
	defer gate.Close()
	var children []*exec.Cmd
	for seed := range 16 {
		cmd := l.child("open", seed)
		cmd.Stdin, cmd.Stdout = gate, os.Stdout
		children = append(children, l.start(cmd))
	}
	opener.Close()
	for _, cmd := range children {
		must(t, cmd.Wait())
	}
}

func TestACreatorKilledMidCreateLeaksNothing(t *testing.T) {
	for _, killedAt := range []string{"create", "created phone-1"} {
		l := newLab(t)
		cmd := l.child(killedAt, 0)
		out, err := cmd.StdoutPipe()
		must(t, err)
		l.start(cmd)
		line, _ := bufio.NewReader(out).ReadString('\n')
		equal(t, "the creator", line, "creating\n")
		next := queue(t, l.manager("me"), web(1, 1))
		must(t, cmd.Process.Kill())
		device, err := next()[0].Ready(t.Context())
		must(t, err)
		equal(t, "device", device.ID, "phone-1")
	}
}

func TestADescendantBorrowsWhateverItsOwner(t *testing.T) {
	l := newLab(t, "phone-1+")
	parent, _ := ready(t, l.manager("me"), web(1, 1))
	cmd := l.child("borrow", 0)
	cmd.Env = append(cmd.Env, "WARDEN_LEASE_IDS="+parent[0].ID())
	out, _ := cmd.Output()
	equal(t, "the child", string(out), "holding 1\n")
}

func TestACrowdUnderSIGKILLNeverSharesOrLeaks(t *testing.T) {
	const processes, claims = 6, 120
	l, random := newLab(t), rand.New(rand.NewPCG(1, 2))
	m := l.manager("me")
	t.Cleanup(func() { _, _ = m.Release(context.Background(), ReleaseRequest{Mine: true}) }) // ends the runners that a failure leaves
	reports, writer, err := os.Pipe()
	must(t, err)
	defer reports.Close()
	defer writer.Close()
	must(t, reports.SetReadDeadline(time.Now().Add(3*time.Minute)))
	seed := 0
	spawn := func() *exec.Cmd {
		seed++
		cmd := l.child("crowd", seed)
		cmd.Stdout = writer
		return l.start(cmd)
	}
	var crowd []*exec.Cmd
	for range processes {
		crowd = append(crowd, spawn())
	}
	lines, sizes := bufio.NewScanner(reports), map[string]int{}
	for claim := range claims {
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), "holding ") {
			t.Fatalf("claim %d: %s %v", claim, lines.Text(), lines.Err())
		}
		sizes[lines.Text()]++
		if claim%4 == 0 {
			victim := random.IntN(processes)
			must(t, crowd[victim].Process.Kill())
			crowd[victim] = spawn()
		}
	}
	for _, cmd := range crowd {
		must(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
	equal(t, "sizes of claim served", len(sizes), crowdMax)
	equal(t, "leases of the dead", leased(t, m), "")

	must(t, useDevices(m, l.fakeDriver, web(crowdMax, crowdMax), 0))
	made, err := l.List(t.Context())
	must(t, err)
	equal(t, "devices made", len(made), crowdMax)
	state, err := m.store.State(t.Context())
	must(t, err)
	equal(t, "rows left", len(state.Leases)+len(state.Waiters), 0)
}
