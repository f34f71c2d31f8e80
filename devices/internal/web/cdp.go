package web

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/remote"

	"warden/devices/internal/driver"
)

var errConnectionLost = errors.New("the browser closed its connection")

// conn is a DevTools connection. chromedp's own contexts do not fit a browser that belongs to
// the flow: they close their tab when they end, wait on a page that may be hung, and report a
// killed browser as context.Canceled, which here means Ctrl+C.
type conn struct {
	socket *remote.Conn
	lost   chan struct{}

	mu      sync.Mutex // guards lastID and waiting
	lastID  int64
	waiting map[int64]chan *cdproto.Message
}

// none is the parameter of a command that takes none.
type none = cdp.Empty

// dial connects. onEvent, if not nil, sees each event before any later reply is delivered.
func dial(ctx context.Context, endpoint string, onEvent func(*cdproto.Message)) (*conn, error) {
	socket, err := remote.DialContext(ctx, endpoint)
	if err != nil {
		if ctx.Err() != nil {
			err = driver.Cause(ctx)
		}
		return nil, fmt.Errorf("connecting to the browser: %w", err)
	}
	c := &conn{socket: socket, lost: make(chan struct{}), waiting: map[int64]chan *cdproto.Message{}}
	go c.read(onEvent)
	return c, nil
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) read(onEvent func(*cdproto.Message)) {
	defer close(c.lost)
	defer c.close()
	for {
		msg := new(cdproto.Message)
		if c.socket.Read(context.Background(), msg) != nil {
			return
		}
		if msg.ID == 0 && onEvent != nil {
			onEvent(msg)
		}
		c.mu.Lock()
		if reply := c.waiting[msg.ID]; reply != nil {
			reply <- msg
			delete(c.waiting, msg.ID)
		}
		c.mu.Unlock()
	}
}

func (c *conn) roundTrip(ctx context.Context, msg *cdproto.Message) (*cdproto.Message, error) {
	reply := make(chan *cdproto.Message, 1)
	c.mu.Lock()
	c.lastID++
	msg.ID = c.lastID
	c.waiting[msg.ID] = reply
	c.mu.Unlock()
	if c.socket.Write(ctx, msg) != nil {
		return nil, errConnectionLost
	}
	select {
	case answer := <-reply:
		if answer.Error != nil {
			return nil, answer.Error
		}
		return answer, nil
	case <-c.lost:
		return nil, errConnectionLost
	case <-ctx.Done():
		return nil, driver.Cause(ctx)
	}
}

// session addresses one page, or with no id the browser itself.
type session struct {
	conn *conn
	id   target.SessionID
}

func (c *conn) browser() session { return session{conn: c} }

func (c *conn) attach(ctx context.Context, page target.ID) (session, error) {
	attached, err := call(ctx, c.browser(), target.AttachToTarget, target.AttachToTargetParams{TargetID: page, Flatten: new(true)})
	return session{c, attached.SessionID}, err
}

func call[P, R any](ctx context.Context, s session, command cdp.Command[P, R], params P) (result R, err error) {
	msg := &cdproto.Message{SessionID: s.id, Method: cdproto.MethodType(command.Method)}
	if msg.Params, err = jsonv2.Marshal(params, chromedp.DefaultMarshalOptions); err != nil {
		return result, err
	}
	if msg, err = s.conn.roundTrip(ctx, msg); err != nil {
		return result, fmt.Errorf("%s: %w", command.Method, err)
	}
	return result, jsonv2.Unmarshal(msg.Result, &result, chromedp.DefaultUnmarshalOptions)
}

// do is call for a command whose result is of no use.
func do[P, R any](ctx context.Context, s session, command cdp.Command[P, R], params P) error {
	_, err := call(ctx, s, command, params)
	return err
}
