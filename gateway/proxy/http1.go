package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	maxInformational = 8
	keptRequestBytes = 8 << 10 // a connection keeps no larger buffer between requests
	// uploadGrace is how long a finished response waits for the last write of its request's body to return.
	uploadGrace = 50 * time.Millisecond
)

func (x *exchange) overHTTP1(ctx context.Context, u *upstream) error {
	for conn := u.takeIdle(); conn != nil; conn = u.takeIdle() {
		err := x.roundTrip(ctx, u, conn, true)
		if err == nil {
			return nil
		}
		if errors.Is(err, errStale) {
			continue
		}
		// The upstream may have closed the connection just as the request left.
		if _, unanswered := errors.AsType[unansweredError](err); !unanswered || !x.repeatable() || ctx.Err() != nil {
			return err
		}
		break
	}
	conn, err := u.connect(ctx)
	if err != nil {
		return err
	}
	return x.roundTrip(ctx, u, conn, false)
}

// roundTrip uses conn for the exchange, then closes it or returns it to the pool.
func (x *exchange) roundTrip(ctx context.Context, u *upstream, conn *upstreamConn, wasIdle bool) error {
	reusable := false
	conn.begin(ctx, x.route.ResponseTimeout)
	var sending *upload
	defer func() {
		if sending != nil && !sending.finish(x, reusable) {
			reusable = false
		}
		if conn.end() && reusable {
			u.putIdle(conn)
		} else {
			conn.close()
		}
	}()

	conn.out = append(x.appendHead(conn.out[:0], u), x.whole...)
	var err error
	if x.stream == nil {
		err = x.send(conn, wasIdle)
	} else {
		sending, err = x.startUpload(conn, wasIdle)
	}
	if cap(conn.out) > keptRequestBytes {
		conn.out = nil
	}
	var response *http.Response
	if err == nil {
		response, err = x.readResponse(conn)
	}
	if err != nil {
		if conn.heardNothing() && !isTimeout(err) {
			return unansweredError{err}
		}
		return err
	}

	conn.budget = math.MaxInt64
	buffered := int64(conn.reader.Buffered())
	switch {
	case sending != nil:
		sending.answered()
	case response.ContentLength < 0 || response.ContentLength > buffered || response.StatusCode == http.StatusSwitchingProtocols:
		conn.watch(time.Time{})
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return x.switchProtocols(ctx, conn, response)
	}
	if err := x.relay(response, buffered > 0); err != nil {
		return err
	}
	reusable = !response.Close && conn.drained()
	return nil
}

func (x *exchange) send(conn *upstreamConn, wasIdle bool) error {
	if len(conn.out) > keptRequestBytes { // the write may have to wait
		conn.watch(conn.due)
	}
	if wasIdle {
		return conn.sendWhenQuiet()
	}
	_, err := conn.Write(conn.out)
	return err
}

// appendHead writes the request line and headers. The server has already refused line breaks in any part of them.
func (x *exchange) appendHead(out []byte, u *upstream) []byte {
	base, rest := x.path(u)
	for _, part := range [...]string{x.r.Method, " ", base, rest, x.Target.Query, " HTTP/1.1\r\n"} {
		out = append(out, part...)
	}
	emit := func(name, value string) { out = appendField(out, name, value) }
	emit("Host", x.host(u))
	x.eachHeader(emit)
	switch {
	case x.chunked():
		emit("Transfer-Encoding", "chunked")
		x.eachTrailer(func(name string, _ []string) { emit("Trailer", name) })
	case x.r.ContentLength > 0 || x.r.Header["Content-Length"] != nil ||
		x.r.Method == http.MethodPost || x.r.Method == http.MethodPut || x.r.Method == http.MethodPatch:
		emit("Content-Length", strconv.FormatInt(x.r.ContentLength, 10))
	}
	return append(out, "\r\n"...)
}

func (x *exchange) chunked() bool {
	return x.r.ContentLength < 0 || (x.r.ContentLength > 0 && len(x.r.Trailer) > 0)
}

func appendField(out []byte, name, value string) []byte {
	return append(append(append(append(out, name...), ": "...), value...), "\r\n"...)
}

// readResponse returns the final response, having passed on those before it.
func (x *exchange) readResponse(conn *upstreamConn) (*http.Response, error) {
	for range maxInformational + 1 {
		response, err := http.ReadResponse(conn.reader, x.r)
		switch {
		case err != nil:
			return nil, err
		case response.StatusCode < http.StatusContinue:
			return nil, fmt.Errorf("the upstream sent status %d", response.StatusCode)
		case response.StatusCode >= http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols:
			return response, nil
		}
		x.relayInformational(response.StatusCode, response.Header)
	}
	return nil, errors.New("the upstream sent too many 1xx responses")
}

// upload sends a streamed body while the request's goroutine waits for the response, which may come first.
type upload struct {
	conn *upstreamConn
	body *streamedBody
	done chan struct{}
	err  error // valid after done

	mu          sync.Mutex
	hasResponse bool
}

func (x *exchange) startUpload(conn *upstreamConn, wasIdle bool) (*upload, error) {
	if wasIdle {
		if err := conn.checkQuiet(); err != nil {
			return nil, err
		}
	}
	conn.watch(time.Time{})
	if _, err := conn.Write(conn.out); err != nil {
		return nil, err
	}
	up := &upload{conn: conn, body: x.stream, done: make(chan struct{})}
	go func(x exchange) {
		defer close(up.done)
		up.err = x.writeBody(patientWriter{conn, x.route.ResponseTimeout})
		_ = conn.SetWriteDeadline(time.Time{})
		up.mu.Lock()
		defer up.mu.Unlock()
		switch {
		case x.stream.failure.Load() != nil:
			conn.close() // the upstream must not take what it has for the whole body
		case up.hasResponse:
		case isTimeout(up.err):
			_ = conn.SetReadDeadline(longAgo)
		default:
			_ = conn.SetReadDeadline(time.Now().Add(x.route.ResponseTimeout))
		}
	}(*x)
	return up, nil
}

func (x *exchange) writeBody(to io.Writer) error {
	if !x.chunked() {
		return pump(to, x.stream, nil)
	}
	if err := pump(&chunkWriter{to: to}, x.stream, nil); err != nil {
		return err
	}
	end := []byte("0\r\n")
	x.eachTrailer(func(name string, values []string) {
		for _, value := range values {
			end = appendField(end, name, oneLine(value))
		}
	})
	_, err := to.Write(append(end, "\r\n"...))
	return err
}

// answered lifts the limit on the wait for a response.
func (up *upload) answered() {
	up.mu.Lock()
	defer up.mu.Unlock()
	up.hasResponse = true
	_ = up.conn.SetReadDeadline(time.Time{})
}

// finish stops the upload if it is still going, and reports whether the whole body was sent.
func (up *upload) finish(x *exchange, hopeful bool) bool {
	if hopeful && up.body.ended.Load() {
		select {
		case <-up.done:
			return up.err == nil
		case <-time.After(uploadGrace):
		}
	}
	up.conn.close()
	x.abandonBody()
	<-up.done
	return false
}

// patientWriter gives up on an upstream that stops reading.
type patientWriter struct {
	conn     net.Conn
	patience time.Duration
}

func (p patientWriter) Write(data []byte) (int, error) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(p.patience))
	return p.conn.Write(data)
}

// chunkWriter sends each chunk in one write, where [net/http/httputil.NewChunkedWriter] takes three.
type chunkWriter struct {
	to    io.Writer
	chunk []byte
}

func (c *chunkWriter) Write(data []byte) (int, error) {
	c.chunk = append(strconv.AppendInt(c.chunk[:0], int64(len(data)), 16), "\r\n"...)
	c.chunk = append(append(c.chunk, data...), "\r\n"...)
	if _, err := c.to.Write(c.chunk); err != nil {
		return 0, err
	}
	return len(data), nil
}
