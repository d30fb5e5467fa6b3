package listener

import "net/http"

// What net/http and TLS hold for an idle connection, in bytes.
const (
	plainBytes = 24 << 10
	tlsBytes   = 28 << 10
	http2Bytes = 48 << 10
	// An HTTP/2 connection keeps a buffer for the largest frame that it has written, so small frames leave it leaner.
	leanHTTP2Bytes = 34 << 10
)

const (
	// One visitor stays for so many places in Limits.Anonymous, however short memory is. The newest may still be
	// sending the end of a response.
	placesPerKeptVisitor = 16
	// From one visitor for so many places, their memory matters more than their speed.
	placesPerVisitorInACrowd = 4
	// mostLent is how much spare memory visitors may use for each place in Limits.Anonymous.
	mostLent = 24 << 10
	// mostTakenBack is three quarters of the default room, so that a higher Limits.Anonymous does hold more visitors.
	mostTakenBack = 210 << 20
)

// The data in an HTTP/2 frame, in bytes. With its header, a large frame fills one TLS record.
const (
	frameHeader = 9
	smallFrame  = 2<<10 - frameHeader
	largeFrame  = 16<<10 - frameHeader
	// shortResponse is the most that is worth sending in small frames.
	shortResponse = 64 << 10
)

// Welcome records that the connection has asked for a public path. While it is idle it is then a visitor: it takes
// no place among Limits.Anonymous, and stays for as long as those places leave some of their memory unused.
func (c *Conn) Welcome(r *http.Request) {
	cost := int64(plainBytes)
	if r.ProtoMajor == 2 {
		cost = leanHTTP2Bytes
	} else if r.TLS != nil {
		cost = tlsBytes
	}
	c.account(func(*Tracker) { c.idleCost = cost })
}

// ReserveFrame returns the most to send in one HTTP/2 frame of a response that has reached the given size, and counts
// the buffer that such a frame needs.
// Among many visitors, an anonymous connection gets small frames, which are slower but leave a smaller buffer behind.
func (c *Conn) ReserveFrame(responseBytes int64) int {
	most := largeFrame
	c.account(func(t *Tracker) {
		switch {
		case c.framesCost > 0 || responseBytes <= smallFrame: // the buffer does not grow
		case responseBytes <= shortResponse && t.visitors.Len() >= t.limits.Anonymous/placesPerVisitorInACrowd:
			most = smallFrame
		default:
			c.framesCost = http2Bytes - leanHTTP2Bytes
		}
	})
	return most
}

// YieldMemory takes n bytes from the visitors' room, until the next call. A reading of the heap may count some of them
// again, which errs on the safe side: the rest are promised, and not yet filled.
func (t *Tracker) YieldMemory(n int64) { t.change(nil, func() { t.usedElsewhere = n }) }

// LendMemory says how many bytes the whole process may still grow by, or if negative must shrink by.
// The visitors' room follows it down as well as up, since large requests leave buffers behind that nothing here can count.
func (t *Tracker) LendMemory(spare int64) {
	t.change(nil, func() {
		most := int64(t.limits.Anonymous) * mostLent
		if t.isFlooded() {
			most = 0
		}
		t.lent = min(max(spare-t.unusedMemory(), t.leastRoom()-t.room()), most)
	})
}

// HasBorrowedMemory reports whether, outside a flood, visitors hold memory that LendMemory could take back.
func (t *Tracker) HasBorrowedMemory() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.isFlooded() && t.visitorBytes > t.leastRoom()
}

// room is the memory that all anonymous connections share.
func (t *Tracker) room() int64 { return int64(t.limits.Anonymous) * (http2Bytes + allowanceEach) }

// leastRoom stays when it is the rest of the gateway that needs the memory.
func (t *Tracker) leastRoom() int64 { return max(t.room()/4, t.room()-mostTakenBack) }

// floodMemory is what the anonymous connections may hold that are not visitors.
func (t *Tracker) floodMemory() int64 { return int64(t.anonymous())*http2Bytes + t.held() }

func (t *Tracker) isFlooded() bool { return t.floodMemory() > t.room()/2 }

func (t *Tracker) unusedMemory() int64 { return t.room() - t.floodMemory() - t.visitorBytes }

func (t *Tracker) hasTooManyVisitors() bool {
	return t.unusedMemory()+t.lent < t.usedElsewhere && t.visitors.Len() > t.limits.Anonymous/placesPerKeptVisitor
}

// stalestVisitor ignores priority, or familiar visitors could take all the places that are kept for the newest.
func (t *Tracker) stalestVisitor(spared *Conn) *Conn {
	for element := t.visitors.Front(); element != nil; element = element.Next() {
		if c := element.Value.(*Conn); c != spared {
			return c
		}
	}
	return nil
}

// isShortOfDescriptors counts two descriptors for each connection that may need an upstream. A visitor needs one,
// and leaves another half for the idle connections to upstreams.
func (t *Tracker) isShortOfDescriptors() bool {
	return t.exceedsDescriptors(2*(t.anonymous()+t.known.Len()) + t.visitors.Len()*3/2)
}

func (t *Tracker) exceedsDescriptors(needed int) bool {
	return t.limits.Descriptors > 0 && needed > t.limits.Descriptors
}
