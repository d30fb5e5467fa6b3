// Package inflight tracks the requests that are being served, and breaks off those that have stalled or are no
// longer allowed. One goroutine sweeps them all, so that a quick request sets no timer.
package inflight

import (
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// Conn is the client's connection.
type Conn interface {
	// Abort closes it and cancels its requests.
	Abort()
	// Consumed and Drained say that n bytes of what it received, or all of them, have left the gateway's memory.
	Consumed(n int)
	Drained()
	// LingerOnClose says that the client may still be sending when the connection is closed.
	LingerOnClose()
	// BeginBatch and EndBatch join the writes between them.
	BeginBatch()
	EndBatch() error
	// ReserveFrame returns the most to send in one HTTP/2 frame of a response that has reached the given size.
	ReserveFrame(responseBytes int64) int
	// WriteStalled reports whether the client has taken nothing for longer than stall, from a write begun at since.
	WriteStalled(since int64, stall time.Duration) bool
}

// Permit is the grounds on which a request was let through.
type Permit interface {
	// Valid reports whether they still hold.
	Valid() bool
	// Touch says that the request has been in use.
	Touch(now time.Time)
}

// Entry is one request in a Registry.
type Entry struct {
	registry *Registry
	conn     Conn
	stream   http.ResponseWriter // nil unless the request is an HTTP/2 stream

	// The registry's clock when a write or a read of the client began, or 0 if there is none.
	writingSince, readingSince atomic.Int64
	used                       atomic.Bool // since the last sweep

	mu       sync.Mutex
	finished bool
	permit   Permit

	prev, next *Entry // under the registry's lock
}

// SetPermit has each sweep check the permit.
func (e *Entry) SetPermit(permit Permit) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.permit = permit
}

// Abort breaks the request off, unless it has finished: its connection, or only its stream in HTTP/2.
func (e *Entry) Abort() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.finished {
		e.abort()
	}
}

func (e *Entry) abort() {
	if e.stream != nil {
		_ = http.NewResponseController(e.stream).SetWriteDeadline(time.Unix(1, 0))
		return
	}
	e.conn.Abort()
}

// Registry is the requests under way. Call Sweep once before the first is added.
type Registry struct {
	clock atomic.Int64 // the time of the last sweep, in Unix nanoseconds

	mu     sync.Mutex
	newest *Entry
	length int
}

// Add starts to track a request in e, which the caller provides to save an allocation.
func (reg *Registry) Add(e *Entry, w http.ResponseWriter, r *http.Request, conn Conn) {
	e.registry, e.conn = reg, conn
	if r.ProtoMajor == 2 {
		e.stream = w
	}
	reg.mu.Lock()
	defer reg.mu.Unlock()
	e.next = reg.newest
	if e.next != nil {
		e.next.prev = e
	}
	reg.newest = e
	reg.length++
}

// Remove ends the tracking. After it, nothing breaks the request off.
func (reg *Registry) Remove(e *Entry) {
	e.mu.Lock()
	e.finished = true
	e.mu.Unlock()

	reg.mu.Lock()
	defer reg.mu.Unlock()
	if e.prev != nil {
		e.prev.next = e.next
	} else {
		reg.newest = e.next
	}
	if e.next != nil {
		e.next.prev = e.prev
	}
	e.prev, e.next = nil, nil
	reg.length--
}

// Len is the number of requests under way.
func (reg *Registry) Len() int {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	return reg.length
}

// Sweep breaks off each request that has waited for its client for longer than stall, or whose permit has lapsed.
func (reg *Registry) Sweep(now time.Time, stall time.Duration) {
	reg.clock.Store(now.UnixNano())
	stalled := func(since int64) bool { return since != 0 && now.UnixNano()-since > int64(stall) }
	reg.each(func(e *Entry) {
		switch {
		case e.conn.WriteStalled(e.writingSince.Load(), stall), stalled(e.readingSince.Load()):
			e.abort()
		case e.permit == nil:
		case !e.permit.Valid():
			e.abort()
		case e.used.Swap(false):
			e.permit.Touch(now)
		}
	})
}

// AbortAll breaks off every request.
func (reg *Registry) AbortAll() { reg.each((*Entry).abort) }

// each visits the requests, each of which cannot finish meanwhile.
func (reg *Registry) each(visit func(*Entry)) {
	reg.mu.Lock()
	all := make([]*Entry, 0, reg.length)
	for e := reg.newest; e != nil; e = e.next {
		all = append(all, e)
	}
	reg.mu.Unlock()
	for _, e := range all {
		e.mu.Lock()
		if !e.finished {
			visit(e)
		}
		e.mu.Unlock()
	}
}
