package listener

import (
	"container/list"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// Limits bound a Tracker's connections.
type Limits struct {
	Connections int
	Anonymous   int
	// Descriptors is how many the connections and their upstreams may use, or zero for any number.
	Descriptors int
	// HeaderBytes is the most that a request's headers can be.
	HeaderBytes int
}

// Tracker counts the connections of any number of listeners. A connection is anonymous until it carries a valid
// session, unless it comes from a trusted proxy. At a limit an anonymous connection makes room: the stalest of those
// at the most crowded stage, so that a flood competes mostly with itself. A few connections of each familiar address,
// and of each user who is signing in, go last.
type Tracker struct {
	trusted    func(netip.Addr) bool
	hadSession func(netip.Addr) bool
	turns      chan struct{}
	evicted    atomic.Uint64
	clock      atomic.Int64 // the time of the last Sweep, in Unix nanoseconds

	mu     sync.Mutex
	limits Limits
	known  list.List
	// The stages of the anonymous, each with the stalest first: those not yet heard from, and those without and
	// with requests under way.
	silent, idle, busy list.List
	visitors           list.List // anonymous too; see [Conn.Welcome]
	visitorBytes       int64
	usedElsewhere      int64 // see [Tracker.YieldMemory]
	lent               int64 // see [Tracker.LendMemory]
	groups             [vouched + 1]group
	granted            map[grantor]int
}

// NewTracker returns a Tracker. Call [Tracker.Sweep] regularly.
func NewTracker(limits Limits, trusted, hadSession func(netip.Addr) bool, now time.Time) *Tracker {
	t := &Tracker{limits: limits, trusted: trusted, hadSession: hadSession, turns: newTurns(), granted: map[grantor]int{}}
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
	return Stats{t.open(), t.anonymous() + t.visitors.Len(), t.evicted.Load()}
}

func (t *Tracker) open() int { return t.anonymous() + t.visitors.Len() + t.known.Len() }

// anonymous leaves the visitors out.
func (t *Tracker) anonymous() int { return t.silent.Len() + t.idle.Len() + t.busy.Len() }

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
	isFamiliar := !c.known.Load() && t.hadSession(c.Peer)
	t.change(c, func() {
		admitted = t.known.Len() < t.limits.Connections && !t.exceedsDescriptors(2*(t.known.Len()+1))
		if !admitted {
			return
		}
		if c.known.Load() {
			c.moveTo(&t.known)
			return
		}
		c.moveTo(&t.silent)
		t.groups[stranger].count(c, 1)
		if isFamiliar {
			t.raisePriority(c, familiar, grantor{address: c.Peer})
		}
	})
	return admitted
}

// Sweep closes the connections whose clients have taken nothing of a write for longer than stall.
// It also starts to watch for the hang-up of clients whose requests are taking a while.
func (t *Tracker) Sweep(now time.Time, stall time.Duration) {
	t.clock.Store(now.UnixNano())
	for _, c := range t.matching(func(c *Conn) bool { return c.writingSince.Load() != 0 || c.hangUp.owed.Load() }) {
		c.hangUp.catchUp(c.Conn)
		if c.WriteStalled(c.writingSince.Load(), stall) {
			_ = c.CloseNow()
		}
	}
}

// CloseAll closes every connection, those that were taken from the HTTP server included.
func (t *Tracker) CloseAll() {
	for _, c := range t.matching(func(*Conn) bool { return true }) {
		_ = c.CloseNow()
	}
}

func (t *Tracker) matching(wanted func(*Conn) bool) (found []*Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, conns := range []*list.List{&t.known, &t.silent, &t.idle, &t.busy, &t.visitors} {
		for element := conns.Front(); element != nil; element = element.Next() {
			if c := element.Value.(*Conn); wanted(c) {
				found = append(found, c)
			}
		}
	}
	return found
}
