package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"warden/devices/internal/driver"
)

// dialogWait is how long a page may be silent before it is taken to be behind a dialog.
const dialogWait = time.Second

// Screenshot writes a PNG of the page that was used last, and leaves that page where it is.
func (d *Driver) Screenshot(ctx context.Context, id, pngPath string) error {
	r, err := d.booted(id)
	if err != nil {
		return err
	}
	ctx, cancel := driver.Deadline(ctx, d.limits.Probe)
	defer cancel()
	d.endConsole(ctx, id)
	png, err := capture(ctx, r.Endpoint)
	if err != nil {
		return fmt.Errorf("taking a screenshot of %s: %w", r.Name, err)
	}
	return driver.WritePNG(pngPath, png)
}

// Blank reports whether every page of the browser is blank.
func (d *Driver) Blank(ctx context.Context, id string) bool {
	r, err := d.booted(id)
	if err != nil {
		return true
	}
	ctx, cancel := driver.Deadline(ctx, d.limits.Probe)
	defer cancel()
	c, err := dial(ctx, r.Endpoint, nil)
	if err != nil {
		return true
	}
	defer c.close()
	all, _ := call(ctx, c.browser(), target.GetTargets, target.GetTargetsParams{}) // a browser that does not answer has none
	return !slices.ContainsFunc(all.TargetInfos, func(t *target.Info) bool { return t.Type == "page" && t.URL != blankURL })
}

func capture(ctx context.Context, endpoint string) ([]byte, error) {
	c, err := dial(ctx, endpoint, nil)
	if err != nil {
		return nil, err
	}
	defer c.close()
	last, err := lastPage(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	s, err := c.attach(ctx, last)
	if err != nil {
		return nil, err
	}
	if !answers(ctx, s) {
		if s, err = dismissDialog(ctx, s, last); err != nil {
			return nil, err
		}
	}
	// Only the front tab of a window is drawn.
	if err := do(ctx, c.browser(), target.ActivateTarget, target.ActivateTargetParams{TargetID: last}); err != nil {
		return nil, err
	}
	shot, err := call(ctx, s, page.CaptureScreenshot, page.CaptureScreenshotParams{})
	return shot.Data, err
}

// lastPage returns the most recently active page that is not blank, else a blank one. It asks
// over HTTP, as only that list is in order of activity.
func lastPage(ctx context.Context, endpoint string) (target.ID, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, httpURL(endpoint)+"/json/list", nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var targets []struct {
		ID        target.ID
		Type, URL string
	}
	if err := json.NewDecoder(response.Body).Decode(&targets); err != nil {
		return "", err
	}
	var blank target.ID
	for _, t := range targets {
		switch {
		case t.Type != "page":
		case t.URL != blankURL:
			return t.ID, nil
		case blank == "":
			blank = t.ID
		}
	}
	if blank == "" {
		return "", errors.New("the flow closed every page")
	}
	return blank, nil
}

func answers(ctx context.Context, s session) bool {
	ctx, cancel := driver.Deadline(ctx, dialogWait)
	defer cancel()
	return do(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}) == nil
}

// dismissDialog frees a page from alert, confirm or prompt, and returns a new session of it.
// Page.handleJavaScriptDialog works only for a client that was there when the dialog opened, so
// this switches tabs instead, which Chrome takes as an answer while no client is attached.
func dismissDialog(ctx context.Context, s session, blocked target.ID) (session, error) {
	browser := s.conn.browser()
	if err := do(ctx, browser, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: s.id}); err != nil {
		return s, err
	}
	cover, err := call(ctx, browser, target.CreateTarget, target.CreateTargetParams{URL: blankURL})
	if err != nil {
		return s, err
	}
	if err := do(ctx, browser, target.CloseTarget, target.CloseTargetParams(cover)); err != nil {
		return s, err
	}
	return s.conn.attach(ctx, blocked)
}
