package guard

import (
	"net/netip"
	"sync"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
)

const (
	wakeAtNotes = 1 << 10
	maxNotes    = 1 << 16
)

type noteKind uint8

// A full queue drops only the first two kinds. The others follow from what it has already taken.
const (
	opened noteKind = iota
	requested
	signedIn
	closed
)

// note is something for the detector to hear of.
type note struct {
	kind    noteKind
	at      time.Time
	conn    *conn
	request ids.Request
}

// noteQueue keeps requests from ever waiting for the model.
type noteQueue struct {
	wake chan struct{}

	mu        sync.Mutex
	notes     []note
	forgotten []netip.Prefix

	spare []note // under Guard.judging
}

func nudge(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// note reports whether there was room.
func (g *Guard) note(n note) bool {
	q := &g.notes
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.notes) >= maxNotes && n.kind <= requested {
		g.counts.eventsDropped.Add(1)
		return false
	}
	if q.notes = append(q.notes, n); len(q.notes) == wakeAtNotes {
		nudge(q.wake)
	}
	return true
}

// forget clears the evidence against a source whose ban is over, so that only a new attack brings a new ban.
func (g *Guard) forget(source netip.Prefix) {
	g.notes.mu.Lock()
	defer g.notes.mu.Unlock()
	g.notes.forgotten = append(g.notes.forgotten, source)
}

func (g *Guard) judgeNotes() {
	q := &g.notes
	q.mu.Lock()
	notes, forgotten := q.notes, q.forgotten
	q.notes, q.forgotten = q.spare, nil
	q.mu.Unlock()

	// A banned source's requests are not noted, so its evidence all came before these notes.
	for _, source := range forgotten {
		g.detector.Forget(source)
	}
	var office netip.Addr
	for i := range notes {
		switch n := &notes[i]; n.kind {
		case opened:
			g.detector.Opened(n.at, &n.conn.evidence)
		case signedIn:
			g.detector.SignedIn(n.at, &n.conn.evidence, n.request.Session)
		case closed:
			g.detector.Closed(n.at, &n.conn.evidence)
			g.logSocket(n.conn, n.at)
		case requested:
			if n.request.Session != "" && n.request.Client != office {
				office = n.request.Client
				g.markOffice(office, n.at)
			}
			g.detector.Request(n.at, n.request)
		}
	}
	clear(notes)
	if q.spare = notes[:0]; cap(notes) > 4*wakeAtNotes {
		q.spare = nil
	}
}

// logSocket stands in for the flow record that capture would have given.
func (g *Guard) logSocket(c *conn, end time.Time) {
	if g.tap.Load() != nil || g.logs.eve == nil && g.logs.conn == nil {
		return
	}
	client, server := c.evidence.Client, c.evidence.Server
	received, sent := c.received.Load(), c.sent.Load()
	g.logFlow(&flow.Flow{
		Endpoints: flow.Endpoints{Src: client.Addr(), SrcPort: client.Port(), Dst: server.Addr(), DstPort: server.Port(), Protocol: flow.TCP},
		Start:     flow.At(c.opened), Last: flow.At(c.opened.Add(end.Sub(c.opened))), State: flow.SF, Ending: flow.TimedOut, Completed: true,
		Orig: flow.Side{Bytes: received, FrameBytes: received}, Resp: flow.Side{Bytes: sent, FrameBytes: sent},
		Alerted: g.standing(c.addr) != welcome && !c.signedIn(),
	})
}
