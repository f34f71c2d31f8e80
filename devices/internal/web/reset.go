package web

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"golang.org/x/sync/errgroup"

	"warden/devices/internal/driver"
)

// Reset clears every origin's cookies, storage and caches, and leaves one blank page of the
// profile's size. It returns a *DeadError if the browser cannot do that.
func (d *Driver) Reset(ctx context.Context, id string) error {
	r, err := d.booted(id)
	if err != nil {
		return err
	}
	_, pageSize, err := parseProfile(r.Profile)
	if err != nil {
		return err
	}
	limited, cancel := driver.Deadline(ctx, d.limits.Call)
	defer cancel()
	w, err := d.takeWatch(limited, r)
	if err != nil {
		return driver.Dead(ctx, id, err)
	}
	if err := w.reset(limited, pageSize); err != nil {
		w.conn.close()
		return driver.Dead(ctx, id, err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if other := d.watches[id]; other != nil {
		other.conn.close()
	}
	d.watches[id] = w
	return nil
}

// watch is a connection that stays open after a reset, to hear whether anyone uses the browser
// before the next. Looking afterwards would not do: a flow can open a page, fill its storage and close it.
type watch struct {
	conn     *conn
	endpoint string

	mu    sync.Mutex // guards blank
	blank target.ID  // the page that the last reset left, until any page is touched
}

// takeWatch returns the device's watch, or a new one, for the caller alone.
func (d *Driver) takeWatch(ctx context.Context, r driver.Record) (_ *watch, err error) {
	d.mu.Lock()
	w := d.watches[r.ID]
	delete(d.watches, r.ID)
	d.mu.Unlock()
	if w != nil {
		if w.endpoint == r.Endpoint {
			return w, nil
		}
		w.conn.close()
	}
	w = &watch{endpoint: r.Endpoint}
	if w.conn, err = dial(ctx, r.Endpoint, w.hear); err != nil {
		return nil, err
	}
	if err := do(ctx, w.conn.browser(), target.SetDiscoverTargets, target.SetDiscoverTargetsParams{Discover: true}); err != nil {
		w.conn.close()
		return nil, err
	}
	return w, nil
}

func (w *watch) hear(msg *cdproto.Message) {
	event, err := cdproto.UnmarshalMessage(msg, chromedp.DefaultUnmarshalOptions)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || touches(event, w.blank) {
		w.blank = ""
	}
}

// touches ignores the late news of pages that the last reset closed.
func touches(event any, blank target.ID) bool {
	switch e := event.(type) {
	case *target.EventTargetInfoChanged:
		return e.TargetInfo.TargetID == blank && !untouched(e.TargetInfo)
	case *target.EventTargetDestroyed:
		return e.TargetID == blank
	case *target.EventTargetCrashed:
		return e.TargetID == blank
	case *target.EventTargetCreated:
		return true
	}
	return false
}

func untouched(page *target.Info) bool { return !page.Attached && page.URL == blankURL }

func (w *watch) setBlank(blank target.ID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.blank = blank
}

func (w *watch) clean() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.blank != ""
}

func (w *watch) reset(ctx context.Context, pageSize size) error {
	browser := w.conn.browser()
	// Cookies can be set with no page. The reply also comes after every event so far.
	if err := do(ctx, browser, storage.ClearCookies, storage.ClearCookiesParams{}); err != nil || w.clean() {
		return err
	}
	blank, err := replacePages(ctx, w.conn)
	if err != nil {
		return err
	}
	if err := resize(ctx, w.conn, blank, pageSize); err != nil {
		return err
	}
	if err := clearData(ctx, w.conn, blank); err != nil {
		return err
	}
	w.setBlank(blank)
	// A client that stays connected has attached already, and no event will tell of what it does.
	info, err := call(ctx, browser, target.GetTargetInfo, target.GetTargetInfoParams{TargetID: blank})
	if err == nil && !untouched(info.TargetInfo) {
		w.setBlank("")
	}
	return err
}

func pages(ctx context.Context, c *conn) ([]target.ID, error) {
	all, err := call(ctx, c.browser(), target.GetTargets, target.GetTargetsParams{})
	var ids []target.ID
	for _, info := range all.TargetInfos {
		if info.Type == "page" {
			ids = append(ids, info.TargetID)
		}
	}
	return ids, err
}

// replacePages returns a new page once it is the only one. A new tab, unlike a navigation, drops
// every origin's sessionStorage and works when the old page is hung, crashed or behind a dialog.
func replacePages(ctx context.Context, c *conn) (target.ID, error) {
	contexts, err := call(ctx, c.browser(), target.GetBrowserContexts, none{})
	if err != nil {
		return "", err
	}
	created, err := call(ctx, c.browser(), target.CreateTarget, target.CreateTargetParams{URL: blankURL})
	if err != nil {
		return "", err
	}
	for _, id := range contexts.BrowserContextIDs {
		if err := do(ctx, c.browser(), target.DisposeBrowserContext, target.DisposeBrowserContextParams{BrowserContextID: id}); !goneOrDone(err) {
			return "", err
		}
	}
	// A page can write to storage until it has gone, so wait for that.
	asked := []target.ID{created.TargetID}
	return created.TargetID, driver.Poll(ctx, time.Millisecond, func() (bool, error) {
		open, err := pages(ctx, c)
		for _, page := range open {
			if !slices.Contains(asked, page) {
				asked = append(asked, page)
				if err := do(ctx, c.browser(), target.CloseTarget, target.CloseTargetParams{TargetID: page}); !goneOrDone(err) {
					return false, err
				}
			}
		}
		return slices.Equal(open, asked[:1]), err
	})
}

// goneOrDone accepts the browser's refusal to close what has just closed by itself.
func goneOrDone(err error) bool {
	var refusal *cdproto.Error
	return err == nil || errors.As(err, &refusal)
}

// clearData needs a page only because the browser's own session has no storage.
func clearData(ctx context.Context, c *conn, page target.ID) error {
	s, err := c.attach(ctx, page)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		return do(ctx, s, storage.ClearDataForOrigin, storage.ClearDataForOriginParams{Origin: "*", StorageTypes: "all"})
	})
	// The HTTP cache could answer for another build that was served on the same port.
	group.Go(func() error { return do(ctx, s, network.ClearBrowserCache, none{}) })
	if err := group.Wait(); err != nil {
		return err
	}
	return do(ctx, c.browser(), target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.id})
}
