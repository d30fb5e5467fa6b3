package gateway

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/policy"
	"github.com/sallyport-gateway/sallyport/gateway/session"
)

// watchInterval is how often requests under way are looked over. One goroutine does that for all of them, so that a
// quick request sets no timer.
const watchInterval = 500 * time.Millisecond

// flights is the requests under way.
type flights struct {
	clock atomic.Int64 // the time of the last watch, in Unix nanoseconds

	mu     sync.Mutex
	newest *request
	length int
}

func (f *flights) add(q *request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if q.next = f.newest; q.next != nil {
		q.next.prev = q
	}
	f.newest = q
	f.length++
}

func (f *flights) remove(q *request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if q.prev != nil {
		q.prev.next = q.next
	} else {
		f.newest = q.next
	}
	if q.next != nil {
		q.next.prev = q.prev
	}
	q.prev, q.next = nil, nil
	f.length--
}

func (f *flights) count() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.length
}

// each visits the requests, each of which cannot finish meanwhile.
func (f *flights) each(visit func(*request)) {
	f.mu.Lock()
	all := make([]*request, 0, f.length)
	for q := f.newest; q != nil; q = q.next {
		all = append(all, q)
	}
	f.mu.Unlock()
	for _, q := range all {
		q.mu.Lock()
		if !q.finished {
			visit(q)
		}
		q.mu.Unlock()
	}
}

// pass is the grounds on which a request was let through to a route.
type pass struct {
	checked *state           // the last config that it was checked against
	as      *session.Session // whose identity it carries, or nil
}

// watch breaks off the requests that have stalled, or that would no longer be let in.
func (g *Gateway) watch() {
	now, current := time.Now(), g.current.Load()
	stall := current.cfg.Limits.StallTimeout + watchInterval
	g.flights.clock.Store(now.UnixNano())
	g.conns.Sweep(now, stall)
	stalled := func(since int64) bool { return since != 0 && now.UnixNano()-since > int64(stall) }
	g.flights.each(func(q *request) {
		if stalled(q.writingSince.Load()) || stalled(q.readingSince.Load()) || (q.pass != nil && !q.stillAllowed(current)) {
			q.abort()
		} else if q.pass != nil && q.pass.as != nil && q.progressed.Swap(false) {
			q.pass.as.Touch(now)
		}
	})
}

func (q *request) stillAllowed(current *state) bool {
	if q.pass.as != nil {
		select {
		case <-q.pass.as.Done():
			return false
		default:
		}
	}
	if q.pass.checked == current {
		return true
	}
	q.pass.checked = current
	route, err := current.table.Match(q.host, &q.target)
	if err != nil {
		return false
	}
	if q.pass.as != nil {
		return q.pass.as.Decide(route.Route, q.gateway.facePack.Load()).Reason == policy.Allowed
	}
	return route.PublicRule(q.r.Method, &q.target, nil, q.client) != nil
}

// abort breaks a request off: its connection, or only its stream in HTTP/2. The caller holds q.mu.
func (q *request) abort() {
	if q.r.ProtoMajor == 2 {
		_ = http.NewResponseController(q.ResponseWriter).SetWriteDeadline(time.Unix(1, 0))
		return
	}
	_ = q.conn.Close()
	q.conn.cancel()
}
