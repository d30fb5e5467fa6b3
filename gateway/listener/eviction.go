package listener

import (
	"container/list"
	"net/netip"
	"slices"

	"github.com/sallyport-gateway/sallyport/gateway/budget"
)

// The memory that anonymous connections may hold together is allowanceEach times the most of them.
const (
	allowanceEach = 22 << 10
	leastBudget   = 32 << 20 // room for the largest headers that a config may allow
)

// priority says how late an anonymous connection is closed to make room.
type priority uint8

const (
	stranger priority = iota
	familiar          // its address has had a session
	vouched           // a user has signed a statement on it
)

// grantor is the address or user to whom a connection owes its priority.
type grantor struct {
	address netip.Addr
	user    string
}

const raisedPerGrantor = 32

// group is the anonymous connections of one priority.
type group struct {
	members    int
	held       int64
	heldSquare int64 // the sum of the squares of what each holds, in KiB
}

// count adds a connection, or with a sign of -1 takes it away.
func (g *group) count(c *Conn, sign int64) {
	g.members += int(sign)
	g.held += sign * c.held
	g.heldSquare += sign * (c.held >> 10) * (c.held >> 10)
}

// large is half the mean weighted by size: ordinary clients are spared when large ones fill the budget,
// and are not singled out when slightly smaller ones do.
func (g *group) large() int64 { return g.heldSquare / (g.held >> 10) << 10 / 2 }

// raisePriority raises c's priority, if its grantor and that group have a place left.
func (t *Tracker) raisePriority(c *Conn, to priority, by grantor) {
	if c.priority < to && t.granted[by] < raisedPerGrantor && t.groups[to].members < t.limits.Anonymous/4 {
		t.leaveGroup(c)
		c.priority, c.grantor = to, by
		t.groups[to].count(c, 1)
		t.granted[by]++
	}
}

func (t *Tracker) leaveGroup(c *Conn) {
	t.groups[c.priority].count(c, -1)
	if c.priority != stranger {
		t.granted[c.grantor]--
		if t.granted[c.grantor] == 0 {
			delete(t.granted, c.grantor)
		}
	}
}

// recount brings an anonymous connection's share of the budget up to date with its memory use.
func (t *Tracker) recount(c *Conn) {
	t.groups[c.priority].count(c, -1)
	c.held = c.memoryUse.estimate(int64(t.limits.HeaderBytes))
	t.groups[c.priority].count(c, 1)
}

// forget stops counting a connection. It may be called twice.
func (t *Tracker) forget(c *Conn) {
	if c.isAnonymous() {
		t.leaveGroup(c)
	}
	c.moveTo(nil)
}

// change applies an edit concerning c, then closes other anonymous connections until every limit holds.
func (t *Tracker) change(c *Conn, edit func()) {
	var victims []*Conn
	t.mu.Lock()
	edit()
	for victim := t.victim(c); victim != nil; victim = t.victim(c) {
		t.forget(victim)
		victim.evicted.Store(true)
		victims = append(victims, victim)
	}
	t.mu.Unlock()
	for _, victim := range victims {
		t.evicted.Add(1)
		_ = victim.Conn.Close()
	}
}

// victim returns a connection to close, or nil if every limit holds. Places are taken from those of least priority.
// Memory is taken from the large ones in the group that holds the most.
func (t *Tracker) victim(spared *Conn) *Conn {
	stages := []*list.List{&t.silent, &t.idle, &t.busy, &t.visitors}
	switch {
	case t.anonymous() > t.limits.Anonymous:
		return t.leastPreferred(stages[:3], spared)
	case t.open() > t.limits.Connections, t.isShortOfDescriptors():
		return t.leastPreferred(stages, spared)
	case t.held() > max(int64(t.limits.Anonymous)*allowanceEach, budget.Scale[int64](leastBudget)):
		heaviest := t.heaviestGroup()
		return t.stalest(stages, heaviest, t.groups[heaviest].large(), spared)
	case t.hasTooManyVisitors():
		return t.stalestVisitor(spared)
	}
	return nil
}

func (t *Tracker) held() (total int64) {
	for _, g := range t.groups {
		total += g.held
	}
	return total
}

func (t *Tracker) heaviestGroup() (heaviest priority) {
	for i, g := range t.groups {
		if g.held > t.groups[heaviest].held {
			heaviest = priority(i)
		}
	}
	return heaviest
}

func (t *Tracker) leastPreferred(stages []*list.List, spared *Conn) *Conn {
	for lowest, g := range t.groups {
		if g.members > 0 {
			if c := t.stalest(stages, priority(lowest), 0, spared); c != nil {
				return c
			}
		}
	}
	return nil
}

// stalest looks for a connection of a priority that holds at least so much, at the most crowded stage first.
func (t *Tracker) stalest(stages []*list.List, of priority, least int64, spared *Conn) *Conn {
	slices.SortStableFunc(stages, func(a, b *list.List) int { return t.crowding(b) - t.crowding(a) })
	for _, stage := range stages {
		element := stage.Front()
		for range stage.Len() {
			c := element.Value.(*Conn)
			element = element.Next()
			if c.priority > of {
				stage.MoveToBack(c.element) // or every search would pass it again
			} else if c.priority == of && c.held >= least && c != spared {
				return c
			}
		}
	}
	return nil
}

// crowding gives requests under way three times the room of another stage, since closing one loses work.
func (t *Tracker) crowding(stage *list.List) int {
	if stage == &t.busy {
		return stage.Len() / 3
	}
	return stage.Len()
}
