package lease

import (
	"context"
	"errors"
	"testing"
	"time"

	"warden/devices"
	"warden/internal/labdb"
	"warden/internal/labdb/pgtest"
	"warden/lease/internal/storetest"
)

func TestALabHostHasOneAuthority(t *testing.T) {
	l := newLab(t, "phone-1+")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	settings := labdb.Settings{URL: pgtest.Start(t).Database(t), Host: "rack1", Lifetime: time.Hour}

	earlier, _ := ready(t, l.manager("earlier"), web(1, 1))
	if _, err := JoinLab(ctx, l.home, settings, labdb.Host{}); err == nil {
		t.Fatal("joined a lab with a lease that it would not know of")
	}
	must(t, earlier[0].Release(ctx, false))
	host, err := JoinLab(ctx, l.home, settings, labdb.Host{})
	must(t, err)
	defer host.Close()
	host.driver = func(string) (devices.Driver, error) { return l.fakeDriver, nil }
	offer, err := host.Offer(ctx, "web", 1)
	must(t, errors.Join(err, host.Advertise(ctx, []labdb.Offer{offer})))
	client, err := labdb.Connect(ctx, settings)
	must(t, err)
	defer client.Close()
	adopt := func() (*labdb.Grant, *labdb.Slot, *Hold) {
		grants, err := client.Claim(ctx, labdb.Request{Platform: "web", Count: 1, Owner: "far", Wait: time.Minute})
		must(t, err)
		slot, err := host.Next(ctx)
		must(t, err)
		hold, err := host.Adopt(slot)
		must(t, err)
		if device, err := hold.Ready(ctx); err != nil || device.ID != "phone-1" {
			t.Fatalf("got %+v: %v", device, err)
		}
		return grants[0], slot, hold
	}

	grant, slot, hold := adopt()
	runner := storetest.Sleeper(t)
	_, err = hold.Track(runner.PID)
	must(t, err)
	local := l.manager("local") // the marker alone takes it to the lab
	if _, err := local.Claim(ctx, web(1, 1)); !errors.As(err, new(*busyError)) {
		t.Fatalf("a local claim for the lab's device: %v", err)
	}
	must(t, grant.Release(ctx, true))
	<-hold.Context().Done()
	must(t, hold.Release(ctx, slot.Shutdown()))
	if runner.Alive() || l.device("phone-1").State != devices.Shutdown {
		t.Errorf("runner alive %v, device %+v", runner.Alive(), l.device("phone-1"))
	}

	grant, _, hold = adopt()
	context.AfterFunc(hold.Context(), func() { _ = hold.Release(ctx, false) })
	if done, err := local.Release(ctx, ReleaseRequest{IDs: []string{grant.ID}}); err != nil || len(done.Leases) != 1 {
		t.Fatalf("released %+v: %v", done, err)
	}
	if err := grant.Check(ctx); !errors.Is(err, ErrLost) {
		t.Fatalf("got %v, want ErrLost", err)
	}

	// Nobody else on the host looks at this lease again, so only the agent can free it.
	_, err = local.Take(ctx, Request{Platform: "web", Count: 1, Max: 1, TTL: 100 * time.Millisecond})
	must(t, errors.Join(err, local.Close()))
	adopt()
}
