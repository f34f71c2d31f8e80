package lease

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sys/unix"
)

var (
	fullCrowd = flag.Bool("crowd.full", false, "run the crowd test with 32 processes and 10,000 claims")
	crowdSeed = flag.Uint64("crowd.seed", 1, "seed of the crowd test's sizes and kills")
)

const crowdMax, crowdSizes = 8, 4

// report is one line from a member of the crowd. Times are on the machine's monotonic clock.
type report struct {
	Client       int
	Call, Return int64
	Queued       int64    // by when the claim had its place in the queue; 0 if it never waited
	Token        int64    // gives the order of grants
	Devices      []string // granted, or with Released, being released
	Released     bool
}

func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

// joinCrowd claims and releases until it is killed. Its reports are short enough for a shared pipe to keep whole.
func joinCrowd(m *Manager, driver *fakeDriver, client int, random *rand.Rand) error {
	ctx, reports := context.Background(), json.NewEncoder(os.Stdout)
	for {
		r, req := report{Client: client, Call: monotonic()}, web(1+random.IntN(crowdSizes), crowdMax)
		req.Wait, req.OnWait = 2*time.Minute, func(string) {
			if r.Queued == 0 {
				r.Queued = monotonic()
			}
		}
		holds, err := m.Claim(ctx, req)
		if err != nil {
			return err
		}
		for _, hold := range holds {
			id, err := occupy(hold, driver, random.IntN(8) == 0)
			if err != nil {
				return err
			}
			r.Devices, r.Token = append(r.Devices, id), hold.held.Token
		}
		if len(r.Devices) != req.Count {
			return fmt.Errorf("asked for %d, and got %v", req.Count, r.Devices)
		}
		r.Return = monotonic()
		err = reports.Encode(r)
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		// Reported before it is done, or a kill in between would make the release look later than it was.
		err = errors.Join(err, reports.Encode(report{Client: client, Call: monotonic(), Devices: r.Devices, Released: true}))
		for _, hold := range holds {
			err = errors.Join(err, hold.Release(ctx, false))
		}
		if err != nil {
			return err
		}
	}
}

// crowd runs the members, kills some, and keeps the history.
type crowd struct {
	*lab
	random  *rand.Rand
	writer  *os.File
	members map[int]*exec.Cmd // the live ones
	killed  map[int]int64     // when
	history []report
	grants  int
}

func (c *crowd) spawn() {
	client := len(c.members) + len(c.killed)
	cmd := c.child("crowd", client)
	cmd.Args, cmd.Stdout = append(cmd.Args, strconv.FormatUint(*crowdSeed, 10)), c.writer
	c.members[client] = c.start(cmd)
}

func (c *crowd) kill(client int) {
	c.killed[client] = monotonic()
	must(c.t, c.members[client].Process.Kill())
	_ = c.members[client].Wait()
	delete(c.members, client)
}

// hear records a report. One holder in 25 is killed as it reports its grant, and as often some member at whatever it is doing.
func (c *crowd) hear(line []byte) {
	var r report
	if err := json.Unmarshal(line, &r); err != nil {
		c.t.Fatalf("after %d claims: %s", c.grants, line)
	}
	if c.history = append(c.history, r); r.Released || len(c.members) == 0 {
		return
	}
	c.grants++
	victim := -1
	switch c.random.IntN(25) {
	case 0:
		victim = r.Client
	case 1:
		victim = slices.Sorted(maps.Keys(c.members))[c.random.IntN(len(c.members))]
	}
	if c.members[victim] != nil {
		c.kill(victim)
		c.spawn()
	}
}

func TestACrowdUnderSIGKILLNeverSharesOrLeaks(t *testing.T) {
	processes, claims := 8, 200
	if *fullCrowd {
		processes, claims = 32, 10_000
	}
	reports, writer, err := os.Pipe()
	must(t, err)
	defer reports.Close()
	c := &crowd{lab: newLab(t), random: rand.New(rand.NewPCG(*crowdSeed, 0)), writer: writer, members: map[int]*exec.Cmd{}, killed: map[int]int64{}}
	m, start := c.manager("me"), time.Now()
	t.Cleanup(func() { _, _ = m.Release(context.Background(), ReleaseRequest{Mine: true}) }) // ends the runners that a failure leaves
	for range processes {
		c.spawn()
	}
	lines := bufio.NewScanner(reports)
	for must(t, reports.SetReadDeadline(time.Now().Add(time.Minute))); lines.Scan(); must(t, reports.SetReadDeadline(time.Now().Add(time.Minute))) {
		if c.hear(lines.Bytes()); c.grants == claims && len(c.members) > 0 {
			for client := range c.members {
				c.kill(client)
			}
			writer.Close()
		}
	}
	if lines.Err() != nil {
		t.Fatalf("deadlock after %d claims: %v", c.grants, lines.Err())
	}
	took := time.Since(start)

	operations, diedHolding := c.operations()
	equal(t, "linearizable", porcupine.CheckOperationsTimeout(exclusion, operations, 5*time.Minute), porcupine.Ok)
	longest := c.checkOrder()
	if diedHolding == 0 {
		t.Error("no holder was killed")
	}
	equal(t, "leases of the dead", leased(t, m), "")
	must(t, useDevices(m, c.fakeDriver, web(crowdMax, crowdMax), 0))
	made, err := c.List(t.Context())
	must(t, err)
	equal(t, "devices made", len(made), crowdMax)
	state, err := m.store.State(t.Context())
	must(t, err)
	equal(t, "rows left", len(state.Leases)+len(state.Waiters), 0)
	t.Logf("%d processes, %d claims in %s; %d kills, %d while using devices; %d operations checked; longest wait %s",
		processes, c.grants, took.Round(time.Second), len(c.killed), diedHolding, len(operations), longest.Round(time.Millisecond))
}

// step is a grant or a release of one device.
type step struct {
	device  string
	client  int
	release bool
}

// exclusion is the specification: a device is granted only while it is free, and released only by its holder.
var exclusion = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byDevice := map[string][]porcupine.Operation{}
		for _, op := range history {
			byDevice[op.Input.(step).device] = append(byDevice[op.Input.(step).device], op)
		}
		return slices.Collect(maps.Values(byDevice))
	},
	Init: func() any { return nobody },
	Step: func(holder, input, _ any) (bool, any) {
		if s := input.(step); !s.release {
			return holder == nobody, s.client
		}
		return holder == input.(step).client, nobody
	},
}

const nobody = -1

// operations takes a release to happen the moment it is called, or its holder is killed. That is
// stricter than it need be, and keeps the search short.
func (c *crowd) operations() (operations []porcupine.Operation, diedHolding int) {
	add := func(r report) {
		for _, device := range r.Devices {
			operations = append(operations, porcupine.Operation{Input: step{device, r.Client, r.Released}, Call: r.Call, Return: max(r.Call, r.Return)})
		}
	}
	last := map[int]report{}
	for _, r := range c.history {
		add(r)
		last[r.Client] = r
	}
	for client, r := range last {
		if !r.Released {
			diedHolding++
			add(report{Client: client, Call: max(c.killed[client], r.Return), Devices: r.Devices, Released: true})
		}
	}
	return operations, diedHolding
}

// checkOrder rules out starvation: no claim, of any size, is served before one that was waiting when it was made.
func (c *crowd) checkOrder() (longest time.Duration) {
	grants := slices.DeleteFunc(slices.Clone(c.history), func(r report) bool { return r.Released })
	slices.SortFunc(grants, func(a, b report) int { return int(a.Token - b.Token) })
	var latestCall int64
	sizes := map[int]bool{}
	for _, r := range grants {
		if r.Queued != 0 && r.Queued < latestCall {
			c.t.Errorf("%+v was passed by a later claim", r)
		}
		latestCall, longest, sizes[len(r.Devices)] = max(latestCall, r.Call), max(longest, time.Duration(r.Return-r.Call)), true
	}
	equal(c.t, "sizes of claim served", len(sizes), crowdSizes)
	return longest
}

func TestTheCrowdsSpecificationRefusesADoubleGrant(t *testing.T) {
	for grantedAt, want := range map[int64]bool{4: false, 6: true} {
		c := crowd{killed: map[int]int64{1: 5, 2: 9}, history: []report{
			{Client: 1, Call: 1, Return: 2, Devices: []string{"a"}},
			{Client: 2, Call: 1, Return: grantedAt, Devices: []string{"b", "a"}},
		}}
		operations, _ := c.operations()
		equal(t, "linearizable", porcupine.CheckOperations(exclusion, operations), want)
	}
}
