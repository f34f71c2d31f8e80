package lease

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"warden/lease/internal/keeper"
	"warden/lease/internal/store"
)

// maxCount keeps a mistyped count from filling the database.
const maxCount = 1000

// Request asks for devices of one platform.
type Request struct {
	Platform         string
	Count            int
	Max              int                  // how many of the platform's devices may be leased at once, by anyone; 0 lets the machine's size decide
	Profile, Runtime string               // empty for the platform's default
	Wait             time.Duration        // 0 refuses at once
	Adopt            bool                 // devices that warden did not create will do
	UDIDs            []string             // only these devices will do. A phone needs no Adopt when it is named
	TTL              time.Duration        // how long the leases of Take last without a heartbeat; 0 is 30 minutes. Claim ignores it
	Label, Repo      string               // shown to others
	OnWait           func(message string) // told who is in the way, whenever that changes; may be nil
}

// Claim leases all of req.Count devices or none, waiting its turn for up to req.Wait. It returns
// before any device is created or booted; Hold.Ready does that.
//
// Under another warden it borrows the devices of WARDEN_LEASE_IDS first.
//
// A request that can never be met is a *RequestError; any other refusal says who holds what.
func (m *Manager) Claim(ctx context.Context, req Request) ([]*Hold, error) {
	if req.Count < 1 || req.Count > maxCount {
		return nil, badRequest("count must be from 1 to %d, not %d", maxCount, req.Count)
	}
	if req.Max < 0 {
		return nil, badRequest("max must be at least 1, not %d", req.Max)
	}
	driver, err := m.driver(req.Platform)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	lenders, err := m.lenders(ctx, req.Platform)
	if err != nil {
		return nil, err
	}
	if len(lenders) == 0 {
		if err := req.checkMax(); err != nil {
			return nil, err
		}
	}
	pool, err := m.survey(ctx, driver, req)
	if err != nil {
		return nil, err
	}
	if len(lenders) == 0 {
		return m.claim(ctx, req, pool)
	}
	holds, err := m.borrow(ctx, req, pool, lenders)
	if errors.Is(err, ErrLost) {
		return m.Claim(ctx, req) // the lenders have changed
	}
	return holds, err
}

func (r Request) limit() int {
	return cmp.Or(r.Max, defaultMax(r.Platform, runtime.NumCPU(), totalMemory()))
}

func (r Request) checkMax() error {
	if r.Count <= r.limit() {
		return nil
	}
	origin := ""
	if r.Max == 0 {
		origin = ", the default for this machine's cores and memory"
	}
	return badRequest("cannot lease %d %s devices: max is %d%s\n  lower --count, or allow more with --max %[1]d", r.Count, r.Platform, r.limit(), origin)
}

func (m *Manager) claim(ctx context.Context, req Request, pool *pool) ([]*Hold, error) {
	candidates := pool.candidates(pool.devices)
	if pool.cannotCreate != nil && len(candidates) < req.Count {
		return nil, pool.cannotCreate
	}
	want := store.Want{Pool: req.Platform, Count: req.Count, Max: req.limit(), Candidates: candidates, Slots: pool.cannotCreate == nil}
	held, err := m.acquire(ctx, req, want)
	var holds []*Hold
	for _, h := range held {
		device, _ := find(pool.devices, h.Resource)
		holds = append(holds, &Hold{held: h, store: m.store, pool: pool, device: device})
	}
	return holds, err
}

// acquire waits for want as req says, and puts the wait and the refusal into words.
func (m *Manager) acquire(ctx context.Context, req Request, want store.Want) ([]*keeper.Held, error) {
	want.Claimant = store.Claimant{Owner: m.owner, Repo: req.Repo, Label: req.Label}
	what := fmt.Sprintf("%d %s device(s)", want.Count, req.Platform)
	if want.Max > 0 {
		what += fmt.Sprintf(" (max %d)", want.Max)
	}
	var told string
	held, err := m.keeper.Acquire(ctx, want, req.Wait, func(plan store.Plan) {
		if message := "waiting for " + what + obstacles(plan); message != told && req.OnWait != nil {
			told = message
			req.OnWait(message)
		}
	})
	var refusal *keeper.Refusal
	if !errors.As(err, &refusal) {
		return held, err
	}
	if req.Wait > 0 {
		what += " within " + req.Wait.String()
	}
	return nil, &busyError{"could not lease " + what + obstacles(refusal.Plan) + "\n  " + busyAdvice}
}

const busyAdvice = "allow more time with --wait or more devices with --max, or end a lease with `warden release ID`"
