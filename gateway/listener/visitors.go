package listener

import "net/http"

// What net/http and TLS hold for an idle connection, in bytes.
const (
	plainBytes = 24 << 10
	tlsBytes   = 28 << 10
	// An HTTP/2 connection also keeps a buffer for the largest frame that it has written.
	smallFramesBytes = 34 << 10
	http2Bytes       = 48 << 10
)

const (
	// keptVisitors is the share of Limits.Anonymous that stays for visitors when memory is short. The newest of them may
	// still be sending the end of a response.
	keptVisitors = 16
	// fewVisitors is the share of Limits.Anonymous below which visitors' memory matters less than their speed.
	fewVisitors = 4
	// mostLent is how much spare memory visitors may use for each place in Limits.Anonymous.
	mostLent = 24 << 10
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
		cost = smallFramesBytes
	} else if r.TLS != nil {
		cost = tlsBytes
	}
	c.account(func(*Tracker) { c.idleCost = cost })
}

// FrameBytes is the most to send in one HTTP/2 frame of a response that has reached the given size.
// Among many visitors, an anonymous connection gets small frames, which are slower but leave a smaller buffer behind.
func (c *Conn) FrameBytes(responseBytes int64) int {
	most := largeFrame
	c.account(func(t *Tracker) {
		switch {
		case c.framesCost > 0 || responseBytes <= smallFrame:
		case responseBytes <= shortResponse && t.visitors.Len() >= t.limits.Anonymous/fewVisitors:
			most = smallFrame
		default:
			c.framesCost = http2Bytes - smallFramesBytes
		}
	})
	return most
}

// YieldMemory takes n bytes from the visitors' room, until the next call.
func (t *Tracker) YieldMemory(n int64) { t.change(nil, func() { t.usedElsewhere = n }) }

// LendMemory says how many bytes the whole process may still grow by, or if negative must shrink by.
// Within that, visitors may have more than their own room, unless it is mostly a flood that fills it.
func (t *Tracker) LendMemory(spare int64) {
	t.change(nil, func() {
		t.lent = 0
		if t.visitorBytes > t.room()/2 {
			t.lent = min(max(spare-t.unusedMemory(), 0), int64(t.limits.Anonymous)*mostLent)
		}
	})
}

// HasBorrowedMemory reports whether visitors have more than their own room.
func (t *Tracker) HasBorrowedMemory() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lent > 0 && t.unusedMemory() < 0
}

// room is the memory that all anonymous connections share.
func (t *Tracker) room() int64 { return int64(t.limits.Anonymous) * (http2Bytes + allowanceEach) }

// unusedMemory is what a flood could still take, less what visitors hold.
func (t *Tracker) unusedMemory() int64 {
	return t.room() - int64(t.anonymous())*http2Bytes - t.held() - t.visitorBytes
}

func (t *Tracker) hasTooManyVisitors() bool {
	return t.unusedMemory()+t.lent < t.usedElsewhere && t.visitors.Len() > t.limits.Anonymous/keptVisitors
}

// isShortOfDescriptors counts two descriptors for each connection that may need an upstream. A visitor needs one,
// and leaves another half for the idle connections to upstreams.
func (t *Tracker) isShortOfDescriptors() bool {
	return t.exceedsDescriptors(2*(t.anonymous()+t.known.Len()) + t.visitors.Len()*3/2)
}

func (t *Tracker) exceedsDescriptors(needed int) bool {
	return t.limits.Descriptors > 0 && needed > t.limits.Descriptors
}
