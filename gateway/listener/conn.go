package listener

import (
	"container/list"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"
)

// Conn is a connection that a [Tracker] counts.
type Conn struct {
	net.Conn
	Peer     netip.Addr
	PeerText string

	tracker      *Tracker
	known        atomic.Bool
	writingSince atomic.Int64
	greeting     atomic.Int64 // bytes sent, until there are greetingBytes
	turn         atomic.Pointer[time.Timer]

	// The tracker's lock guards the rest.
	in       *list.List // nil once closed
	element  *list.Element
	held     int64 // an estimate of the memory that its handshake, headers and requests take
	unread   int64 // the part of held that cannot be headers; HTTP/2 buffers bodies that nobody reads
	requests int
	standing standing
	sponsor  sponsor
}

func (c *Conn) isAnonymous() bool { return c.in != nil && c.in != &c.tracker.known }

func (c *Conn) moveTo(to *list.List) {
	if c.in != nil {
		c.in.Remove(c.element)
	}
	if c.in = to; to != nil {
		c.element = to.PushBack(c)
	}
}

func (c *Conn) Read(p []byte) (int, error) {
	c.endTurn()
	n, err := c.Conn.Read(p)
	if n == 0 || c.known.Load() {
		return n, err
	}
	var queues bool
	c.tracker.change(c, func() {
		if c.isAnonymous() {
			queues = c.standing == stranger && c.greeting.Load() < greetingBytes
			if !queues && c.in == &c.tracker.silent {
				c.moveTo(&c.tracker.idle)
			}
			c.heard(int64(n))
		}
	})
	if queues && !c.awaitTurn() {
		return 0, &net.OpError{Op: "read", Net: "tcp", Err: net.ErrClosed}
	}
	return n, err
}

func (c *Conn) heard(n int64) {
	t := c.tracker
	var headers int64
	if c.in != &t.busy {
		headers = min(n, max(int64(t.limits.HeaderBytes)-(c.held-c.unread)/parsedPerByte, 0))
	}
	c.unread += n - headers
	t.setHeld(c, c.held+headers*parsedPerByte+n-headers)
}

func (c *Conn) Write(p []byte) (int, error) {
	if c.endTurn(); c.greeting.Load() < greetingBytes {
		c.greeting.Add(int64(len(p)))
	}
	c.writingSince.Store(c.tracker.clock.Load())
	n, err := c.Conn.Write(p)
	c.writingSince.Store(0)
	return n, err
}

// NetConn is the connection that c wraps.
func (c *Conn) NetConn() net.Conn { return c.Conn }

// CloseWrite ends the sending direction alone.
func (c *Conn) CloseWrite() error { return CloseWrite(c.Conn) }

// Close closes the connection and frees its place.
func (c *Conn) Close() error {
	c.endTurn()
	c.tracker.mu.Lock()
	c.tracker.forget(c)
	c.tracker.mu.Unlock()
	return c.Conn.Close()
}

// Trust records that the connection has carried a valid session. It is no longer closed to make room.
func (c *Conn) Trust() {
	if c.known.Load() {
		return
	}
	t := c.tracker
	t.change(c, func() {
		if c.known.Store(true); c.in != nil {
			t.forget(c)
			c.moveTo(&t.known)
		}
	})
}

// Vouch records that the connection has carried a statement signed by a user's device, or with their invite.
// Such connections have room of their own, so a flood from familiar addresses cannot take it.
func (c *Conn) Vouch(user string) {
	t := c.tracker
	t.change(c, func() {
		if c.isAnonymous() {
			t.favour(c, vouched, sponsor{user: user})
		}
	})
}

// BeginRequest records the start of a request, and returns what to give EndRequest.
func (c *Conn) BeginRequest(r *http.Request) (cost int64) {
	if c.known.Load() {
		return 0
	}
	c.endTurn()
	c.greeting.Store(greetingBytes)
	cost = perRequest + 2*int64(len(r.RequestURI))
	for name, values := range r.Header {
		for _, value := range values {
			cost += int64(perHeader + len(name) + len(value))
		}
	}
	t := c.tracker
	t.change(c, func() {
		if c.in == &t.idle || c.in == &t.silent {
			t.setHeld(c, c.unread) // the guess gives way to the count
		} else if c.in != &t.busy {
			return
		}
		c.requests++
		t.setHeld(c, c.held+cost)
		c.moveTo(&t.busy)
	})
	return cost
}

// Consumed records that n bytes of a request's body have left the server's buffers.
func (c *Conn) Consumed(n int) {
	if t := c.tracker; !c.known.Load() {
		t.change(c, func() {
			if c.in == &t.busy {
				freed := min(int64(n), c.unread)
				c.unread -= freed
				t.setHeld(c, c.held-freed)
			}
		})
	}
}

// EndRequest records the end of a request.
func (c *Conn) EndRequest(cost int64) {
	if t := c.tracker; !c.known.Load() {
		t.change(c, func() {
			if c.in != &t.busy {
				return
			}
			t.setHeld(c, c.held-cost)
			if c.requests--; c.requests == 0 {
				c.unread = 0
				t.setHeld(c, 0)
				c.moveTo(&t.idle)
			}
		})
	}
}
