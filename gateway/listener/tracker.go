package listener

import (
	"cmp"
	"container/list"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// What anonymous connections make the server hold, in bytes.
const (
	// allowanceEach, times the most anonymous connections, is their budget together.
	allowanceEach = 22 << 10
	leastBudget   = 32 << 20 // room for the largest headers that a config may allow
	// parsedPerByte is the worst that net/http makes of a byte of headers: thousands of short ones.
	parsedPerByte = 20
	perRequest    = 16 << 10
	perHeader     = 100
)

// familiarPerPeer is how many of one address's anonymous connections are spared. A quarter of all may be.
const familiarPerPeer = 32

// Limits bound a Tracker's connections.
type Limits struct {
	Connections int
	Anonymous   int
}

// Tracker counts the connections of any number of listeners. A connection is anonymous until it carries a valid
// session, unless it comes from a trusted proxy. At a limit the stalest anonymous connection makes room, so a flood
// competes only with itself and with connections that are still being set up. A fast flood would outrun every
// handshake, so a few connections from each familiar address go last.
type Tracker struct {
	trusted  func(netip.Addr) bool
	familiar func(netip.Addr) bool
	evicted  atomic.Uint64
	clock    atomic.Int64 // the time of the last Sweep, in Unix nanoseconds

	mu         sync.Mutex
	limits     Limits
	known      list.List
	idle, busy list.List // anonymous, without and with requests under way; the stalest first
	held       int64     // by the anonymous together
	heldSquare int64     // the sum of the squares of what each holds, in KiB
	favoured   int
	favouredAt map[netip.Addr]int
}

// NewTracker returns a Tracker. A familiar address is one that has had a valid session. Call [Tracker.Sweep] regularly.
func NewTracker(limits Limits, trusted, familiar func(netip.Addr) bool, now time.Time) *Tracker {
	t := &Tracker{limits: limits, trusted: trusted, familiar: familiar, favouredAt: map[netip.Addr]int{}}
	t.clock.Store(now.UnixNano())
	return t
}

// SetLimits applies from the next connection on.
func (t *Tracker) SetLimits(limits Limits) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limits = limits
}

// Stats is a Tracker's counters.
type Stats struct {
	Open      int
	Anonymous int
	Evicted   uint64 // closed or refused at a limit, ever
}

// Stats returns the current counts.
func (t *Tracker) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	return Stats{t.anonymous() + t.known.Len(), t.anonymous(), t.evicted.Load()}
}

func (t *Tracker) anonymous() int { return t.idle.Len() + t.busy.Len() }

// Listener returns a listener whose connections are [*Conn].
func (t *Tracker) Listener(inner net.Listener) net.Listener { return trackedListener{inner, t} }

type trackedListener struct {
	net.Listener
	tracker *Tracker
}

func (l trackedListener) Accept() (net.Conn, error) {
	for {
		inner, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		conn := &Conn{Conn: inner, Peer: AddrOf(inner.RemoteAddr()), tracker: l.tracker}
		conn.PeerText = conn.Peer.String()
		conn.known.Store(l.tracker.trusted(conn.Peer))
		if l.tracker.admit(conn) {
			return conn, nil
		}
		l.tracker.evicted.Add(1)
		_ = inner.Close()
	}
}

func (t *Tracker) admit(c *Conn) (admitted bool) {
	familiar := !c.known.Load() && t.familiar(c.Peer)
	t.change(c, func() {
		if admitted = t.known.Len() < t.limits.Connections; !admitted {
			return
		}
		if c.known.Load() {
			c.moveTo(&t.known)
		} else {
			c.moveTo(&t.idle)
		}
		if c.favoured = familiar && t.favoured < t.limits.Anonymous/4 && t.favouredAt[c.Peer] < familiarPerPeer; c.favoured {
			t.favoured++
			t.favouredAt[c.Peer]++
		}
	})
	return admitted
}

// change applies an edit concerning c, then closes other anonymous connections until every limit holds.
func (t *Tracker) change(c *Conn, edit func()) {
	var victims []*Conn
	t.mu.Lock()
	edit()
	for victim := t.victim(c); victim != nil; victim = t.victim(c) {
		t.forget(victim)
		victims = append(victims, victim)
	}
	t.mu.Unlock()
	for _, victim := range victims {
		t.evicted.Add(1)
		_ = victim.Conn.Close()
	}
}

func (t *Tracker) victim(spared *Conn) *Conn {
	var least int64 // that a connection must hold to be worth closing
	if t.anonymous() <= t.limits.Anonymous && t.anonymous()+t.known.Len() <= t.limits.Connections {
		if t.held <= max(int64(t.limits.Anonymous)*allowanceEach, leastBudget) {
			return nil
		}
		// Half the mean weighted by size: ordinary clients are spared when large ones fill the budget,
		// and are not singled out when slightly smaller ones do.
		least = t.heldSquare / (t.held >> 10) << 10 / 2
	}
	first, second := &t.idle, &t.busy
	if t.idle.Len() < t.busy.Len()/3 {
		// New connections start out idle, and need room even when slow requests fill the rest.
		first, second = second, first
	}
	var lastResort *Conn
	for _, candidates := range []*list.List{first, second} {
		element := candidates.Front()
		for range candidates.Len() {
			c := element.Value.(*Conn)
			switch element = element.Next(); {
			case c == spared || c.held < least:
			case !c.favoured:
				return c
			default:
				lastResort = cmp.Or(lastResort, c)
				candidates.MoveToBack(c.element) // or every search would pass it again
			}
		}
	}
	return lastResort
}

func (t *Tracker) setHeld(c *Conn, held int64) {
	t.held += held - c.held
	t.heldSquare += (held>>10)*(held>>10) - (c.held>>10)*(c.held>>10)
	c.held = held
}

// forget stops counting a connection. It may be called twice.
func (t *Tracker) forget(c *Conn) {
	t.setHeld(c, 0)
	c.moveTo(nil)
	if c.favoured {
		c.favoured = false
		t.favoured--
		if t.favouredAt[c.Peer]--; t.favouredAt[c.Peer] == 0 {
			delete(t.favouredAt, c.Peer)
		}
	}
}

// Sweep closes the connections on which one write has been waiting for longer than stall.
func (t *Tracker) Sweep(now time.Time, stall time.Duration) {
	t.clock.Store(now.UnixNano())
	t.closeIf(func(c *Conn) bool {
		since := c.writingSince.Load()
		return since != 0 && now.UnixNano()-since > int64(stall)
	})
}

// CloseAll closes every connection, those that were taken from the HTTP server included.
func (t *Tracker) CloseAll() { t.closeIf(func(*Conn) bool { return true }) }

func (t *Tracker) closeIf(doomed func(*Conn) bool) {
	var victims []*Conn
	t.mu.Lock()
	for _, conns := range []*list.List{&t.known, &t.idle, &t.busy} {
		for element := conns.Front(); element != nil; element = element.Next() {
			if c := element.Value.(*Conn); doomed(c) {
				victims = append(victims, c)
			}
		}
	}
	t.mu.Unlock()
	for _, victim := range victims {
		_ = victim.Close()
	}
}
