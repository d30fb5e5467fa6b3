package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/sallyport-gateway/sallyport/internal/fastconn"
)

// quickExchange is the longest that a cancellation can go unnoticed. No response timeout is shorter.
const quickExchange = 100 * time.Millisecond

var (
	errStale        = errors.New("the upstream closed an idle connection, or wrote on it")
	errHeadTooLarge = errors.New("the upstream's response headers are too large")

	// longAgo, as a deadline, ends a read or a write at once.
	longAgo = time.Unix(1, 0)
)

// upstreamConn is an HTTP/1.1 connection. Unlike those of [net/http.Transport] it has no goroutines: the request's
// own goroutine writes and reads, which saves two hand-overs a request. Nothing watches it while it is idle, so it is
// checked before each use.
type upstreamConn struct {
	net.Conn
	socket net.Conn
	raw    syscall.RawConn
	reader *bufio.Reader
	out    []byte // the request being written
	budget int64  // how much more may be read
	close  func() // safe from any goroutine

	// The state of the current exchange's wait; see begin.
	ctx          context.Context
	due          time.Time
	quickUntil   time.Time   // the read deadline, while it is that of a quick exchange
	stopWatching func() bool // nil while nothing watches ctx

	// The state of sendWhenQuiet, kept here so that it allocates nothing.
	onReadable func(fd uintptr) bool
	sent       bool
	sendErr    error
}

func (u *upstream) connect(ctx context.Context) (*upstreamConn, error) {
	conn, socket, err := u.dial(ctx, "http/1.1")
	if err != nil {
		return nil, err
	}
	c := &upstreamConn{Conn: conn, socket: socket, close: func() { _ = socket.Close() }}
	c.reader, c.onReadable = bufio.NewReader(c), c.checkThenSend
	if c.raw, err = socket.(syscall.Conn).SyscallConn(); err != nil {
		c.close()
		return nil, dialError{err}
	}
	return c, nil
}

func (c *upstreamConn) Read(p []byte) (int, error) {
	if c.budget <= 0 {
		return 0, errHeadTooLarge
	}
	n, err := c.Conn.Read(p)
	if n == 0 && c.outlastedQuick(err) {
		n, err = c.Conn.Read(p)
	}
	c.budget -= int64(n)
	return n, err
}

// begin starts an exchange, whose response must start within timeout. Most are over so soon that watching ctx and
// setting a timer would be a good part of their cost. So they share one near deadline, and only an exchange that
// outlasts it is watched.
func (c *upstreamConn) begin(ctx context.Context, timeout time.Duration) {
	now := time.Now()
	c.ctx, c.due, c.budget = ctx, now.Add(timeout), maxResponseHead
	if c.quickUntil.Sub(now) < quickExchange/2 {
		c.quickUntil = now.Add(quickExchange)
		_ = c.SetReadDeadline(c.quickUntil)
	}
}

// watch has the end of the exchange's context close the connection, and sets the read deadline.
func (c *upstreamConn) watch(deadline time.Time) {
	if c.stopWatching == nil {
		c.stopWatching = context.AfterFunc(c.ctx, c.close)
	}
	c.quickUntil = time.Time{}
	_ = c.SetReadDeadline(deadline)
}

// outlastedQuick reports whether err is only the near deadline, so that the read should be tried again.
func (c *upstreamConn) outlastedQuick(err error) bool {
	if c.quickUntil.IsZero() || !errors.Is(err, os.ErrDeadlineExceeded) {
		return false
	}
	c.watch(c.due)
	return true
}

// end finishes an exchange, and reports whether its context left the connection open.
func (c *upstreamConn) end() bool {
	open := c.stopWatching == nil || c.stopWatching()
	c.ctx, c.stopWatching = nil, nil
	return open
}

// heardNothing reports whether no byte of a response has arrived since begin.
func (c *upstreamConn) heardNothing() bool { return c.budget == maxResponseHead }

// drained reports whether nothing follows the response just read. More would be taken for the next client's response.
func (c *upstreamConn) drained() bool {
	if c.Conn == c.socket {
		return c.reader.Buffered() == 0
	}
	// TLS has a buffer of its own, which gives up its contents even after the deadline.
	c.quickUntil = time.Time{}
	_ = c.SetReadDeadline(longAgo)
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// sendWhenQuiet writes c.out on a connection that was idle, and waits for the first sign of a response.
// The read that finds the socket quiet takes the place of the one that would have found no response yet, so the check
// costs no system call.
func (c *upstreamConn) sendWhenQuiet() error {
	c.sent, c.sendErr = false, nil
	err := c.raw.Read(c.onReadable)
	if c.outlastedQuick(err) {
		err = c.raw.Read(c.onReadable)
	}
	return cmp.Or(err, c.sendErr)
}

func (c *upstreamConn) checkThenSend(fd uintptr) (done bool) {
	if c.sent {
		return true
	}
	if !fastconn.IsQuiet(fd) {
		c.sendErr = errStale
		return true
	}
	c.sent = true
	_, c.sendErr = c.Write(c.out)
	return c.sendErr != nil
}

func (c *upstreamConn) checkQuiet() error {
	quiet := false
	if err := c.raw.Control(func(fd uintptr) { quiet = fastconn.IsQuiet(fd) }); err != nil || !quiet {
		return errStale
	}
	return nil
}
