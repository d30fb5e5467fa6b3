package proxy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"time"
)

const (
	// quickExchange is the longest that a cancellation can go unnoticed. No response timeout is shorter.
	quickExchange = 100 * time.Millisecond
	// unaskedWait limits the read of what a stale connection holds, which under TLS may be no data at all.
	unaskedWait = 50 * time.Millisecond
	// readBufferBytes lets one read take a small page together with its head.
	readBufferBytes = 16 << 10
)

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

	used        bool // it has carried an exchange
	private     bool // the upstream may take it for one person's, so nobody else may have it
	reusedEarly bool // see lendDelayAfterEarlyReuse

	// The state of the current exchange's wait; see begin.
	ctx          context.Context
	due          time.Time     // for the response's head
	readTimeout  time.Duration // for each read of its body; zero until then
	quickUntil   time.Time     // the read deadline, while it is that of a quick exchange
	stopWatching func() bool   // nil while nothing watches ctx

	// The state of sendWhenQuiet, kept here so that it allocates nothing.
	onReadable func(fd uintptr) bool
	sent       bool
	sendErr    error
}

func (u *upstream) connect(ctx context.Context) (*upstreamConn, error) {
	conn, socket, err := u.dial(ctx, alpnHTTP1)
	if err != nil {
		return nil, err
	}
	c := &upstreamConn{Conn: conn, socket: socket, close: func() { _ = socket.Close() }}
	c.reader, c.onReadable = bufio.NewReaderSize(c, readBufferBytes), c.checkThenSend
	c.raw, err = socket.SyscallConn()
	if err != nil {
		c.close()
		return nil, dialError{err}
	}
	return c, nil
}

func (c *upstreamConn) Read(p []byte) (int, error) {
	if c.budget <= 0 {
		return 0, errHeadTooLarge
	}
	if c.readTimeout > 0 && c.quickUntil.IsZero() {
		_ = c.SetReadDeadline(time.Now().Add(c.readTimeout))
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
	if c.readTimeout > 0 {
		c.due = time.Now().Add(c.readTimeout)
	}
	c.watch(c.due)
	return true
}

// end finishes an exchange, and reports whether its context left the connection open.
func (c *upstreamConn) end() bool {
	open := c.stopWatching == nil || c.stopWatching()
	c.ctx, c.stopWatching, c.readTimeout, c.used = nil, nil, 0, true
	if cap(c.out) > keptRequestBytes {
		c.out = nil
	}
	return open
}

// heardNothing reports whether no byte of a response has arrived since begin.
func (c *upstreamConn) heardNothing() bool { return c.budget == maxResponseHead }

// unasked returns what has come though no request is under way, waiting no longer than wait for it.
func (c *upstreamConn) unasked(wait time.Duration) []byte {
	// TLS has a buffer of its own, which gives up its contents even after the deadline.
	if wait > 0 || c.Conn != c.socket {
		c.staysQuiet(wait)
	}
	data, _ := c.reader.Peek(c.reader.Buffered())
	return data
}

// staysQuiet reports whether wait passes with nothing to read. It leaves no read deadline.
func (c *upstreamConn) staysQuiet(wait time.Duration) bool {
	c.quickUntil = time.Time{}
	_ = c.SetReadDeadline(time.Now().Add(wait))
	_, err := c.reader.Peek(1)
	_ = c.SetReadDeadline(time.Time{})
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// bodyOf returns a response's body. Its first read joins what came with the head to what is waiting in the socket,
// so that both reach the client together.
func (c *upstreamConn) bodyOf(response *http.Response) io.Reader {
	buffered := c.reader.Buffered()
	if buffered == 0 || response.ContentLength <= int64(buffered) || response.Body == http.NoBody {
		return response.Body
	}
	return &eagerBody{body: response.Body, conn: c}
}

type eagerBody struct {
	body io.Reader
	conn *upstreamConn
}

func (b *eagerBody) Read(p []byte) (int, error) {
	fromBuffer := b.conn.reader.Buffered() > 0
	n, err := b.body.Read(p)
	if !fromBuffer || err != nil || n == len(p) || b.conn.isQuiet() {
		return n, err
	}
	more, err := b.body.Read(p[n:])
	return n + more, err
}

// send writes c.out, which is a whole request.
func (c *upstreamConn) send() error {
	if len(c.out) > keptRequestBytes { // the write may have to wait
		c.watch(c.due)
		_ = c.SetWriteDeadline(c.due)
		defer c.SetWriteDeadline(time.Time{}) //nolint:errcheck // it fails only on a closed connection
	}
	if c.used {
		return c.sendWhenQuiet()
	}
	_, err := c.Write(c.out)
	return err
}

// sendHead writes c.out, which a body will follow. From here on, only the context limits the exchange.
func (c *upstreamConn) sendHead() error {
	if c.used && !c.isQuiet() {
		return errStale
	}
	c.watch(time.Time{})
	_, err := c.Write(c.out)
	return err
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
	if !isQuietSocket(fd) {
		c.sendErr = errStale
		return true
	}
	c.sent = true
	_, c.sendErr = c.Write(c.out)
	return c.sendErr != nil
}

func (c *upstreamConn) isQuiet() (quiet bool) {
	_ = c.raw.Control(func(fd uintptr) { quiet = isQuietSocket(fd) }) // a closed socket is not
	return quiet
}
