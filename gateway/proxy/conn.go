package proxy

import (
	"bufio"
	"context"
	"errors"
	"math"
	"net"
	"os"
	"syscall"
	"time"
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
	c.budget -= int64(n)
	return n, err
}

func (c *upstreamConn) limitHead() { c.budget = maxResponseHead }
func (c *upstreamConn) unlimit()   { c.budget = math.MaxInt64 }

// heardNothing reports whether no byte of a response has arrived since limitHead.
func (c *upstreamConn) heardNothing() bool { return c.budget == maxResponseHead }

// drained reports whether nothing follows the response just read. More would be taken for the next client's response.
func (c *upstreamConn) drained() bool {
	if c.Conn == c.socket {
		return c.reader.Buffered() == 0
	}
	// TLS has a buffer of its own, which gives up its contents even after the deadline.
	_ = c.SetReadDeadline(longAgo)
	_, err := c.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

// sendWhenQuiet writes c.out on a connection that was idle, and waits for the first sign of a response.
// The read that finds the socket quiet takes the place of the one that would have found no response yet, so the check
// costs no system call.
func (c *upstreamConn) sendWhenQuiet() error {
	c.sent, c.sendErr = false, nil
	if err := c.raw.Read(c.onReadable); err != nil {
		return err
	}
	return c.sendErr
}

func (c *upstreamConn) checkThenSend(fd uintptr) (done bool) {
	if c.sent {
		return true
	}
	if !isQuiet(fd) {
		c.sendErr = errStale
		return true
	}
	c.sent = true
	_, c.sendErr = c.Write(c.out)
	return c.sendErr != nil
}

func (c *upstreamConn) checkQuiet() error {
	quiet := false
	if err := c.raw.Control(func(fd uintptr) { quiet = isQuiet(fd) }); err != nil || !quiet {
		return errStale
	}
	return nil
}
