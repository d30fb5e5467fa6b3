package listener

import (
	"container/list"
	"net"
	"net/http"
	"net/netip"
	"sync"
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
	evicted      atomic.Bool
	writingSince atomic.Int64
	acknowledged atomic.Uint64 // bytes, when WriteStalled last looked
	progressAt   atomic.Int64  // when it last saw them rise
	lingers      atomic.Bool
	sent         atomic.Int64 // while it is anonymous
	turn         atomic.Pointer[time.Timer]
	hangUp       hangUpWatch

	writing sync.Mutex // TLS also writes from its reader's goroutine
	batch   []byte     // nil outside a batch

	// The tracker's lock guards the rest.
	in         *list.List // nil once closed
	element    *list.Element
	memoryUse  memoryUse
	held       int64 // their estimate, as its group has it
	sentBefore int64 // at the last read
	hello      hello
	served     bool  // it has had a request
	idleCost   int64 // zero unless it may be a visitor
	framesCost int64 // what large HTTP/2 frames have added to that
	priority   priority
	grantor    grantor
}

func (c *Conn) isAnonymous() bool { return c.in != nil && c.in != &c.tracker.known }

func (c *Conn) moveTo(to *list.List) {
	if c.in != nil {
		c.in.Remove(c.element)
	}
	if t := c.tracker; c.in == &t.visitors {
		t.visitorBytes -= c.idleCost + c.framesCost
	}
	if t := c.tracker; to == &t.visitors {
		t.visitorBytes += c.idleCost + c.framesCost
	}
	c.in = to
	if to != nil {
		c.element = to.PushBack(c)
	}
}

// account edits the memory use of a connection that is still anonymous.
func (c *Conn) account(edit func(*Tracker)) {
	if t := c.tracker; !c.known.Load() {
		t.change(c, func() {
			if c.isAnonymous() {
				edit(t)
				t.recount(c)
			}
		})
	}
}

func (c *Conn) Read(p []byte) (int, error) {
	c.endTurn()
	if c.known.Load() {
		return c.hangUp.read(c.Conn, p)
	}
	n, err := c.Conn.Read(p)
	if n == 0 {
		return n, err
	}
	var queues bool
	c.account(func(t *Tracker) {
		sent := c.sent.Load()
		c.memoryUse.hear(int64(n), sent-c.sentBefore)
		c.sentBefore = sent
		if !c.hello.whole(p[:n]) {
			return
		}
		queues = c.priority == stranger && !c.served && sent < greetingBytes
		if !queues && c.in == &t.silent {
			c.moveTo(&t.idle)
		}
	})
	if queues && !c.awaitTurn() {
		return 0, &net.OpError{Op: "read", Net: "tcp", Err: net.ErrClosed}
	}
	return n, err
}

func (c *Conn) send(p []byte) (int, error) {
	c.endTurn()
	if !c.known.Load() && c.sent.Add(int64(len(p))) == int64(len(p)) {
		c.account(func(*Tracker) {
			if !c.served {
				c.memoryUse.pending = 0 // it was the ClientHello
			}
		})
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

// CloseNow closes the connection without lingering, and frees its place.
func (c *Conn) CloseNow() error {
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
		c.known.Store(true)
		if c.in != nil {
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
			t.raisePriority(c, vouched, grantor{user: user})
		}
	})
}

// BeginRequest records the start of a request, and returns what to give EndRequest.
func (c *Conn) BeginRequest(r *http.Request) (cost int64) {
	c.lingers.Store(false)
	if c.known.Load() {
		return 0
	}
	c.endTurn()
	cost, size := measure(r)
	c.account(func(t *Tracker) {
		c.served = true
		c.memoryUse.begin(cost, size)
		c.moveTo(&t.busy)
	})
	return cost
}

// IsEvicted reports whether the connection was chosen to make room. It stays open while those chosen before it are closed.
func (c *Conn) IsEvicted() bool { return c.evicted.Load() }

// Consumed records that n bytes of a request's body have left the server's buffers.
func (c *Conn) Consumed(n int) { c.account(func(*Tracker) { c.memoryUse.consume(int64(n)) }) }

// Drained records that the connection was taken from the server, and that its new owner has read from it.
func (c *Conn) Drained() { c.account(func(*Tracker) { c.memoryUse.pending = 0 }) }

// EndRequest records the end of a request.
func (c *Conn) EndRequest(cost int64) {
	c.account(func(t *Tracker) {
		c.memoryUse.end(cost)
		switch {
		case c.memoryUse.requests > 0:
		case c.idleCost > 0:
			c.moveTo(&t.visitors)
		default:
			c.moveTo(&t.idle)
		}
	})
}
