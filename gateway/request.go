package gateway

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/guard"
	"github.com/sallyport-gateway/sallyport/gateway/listener"
	"github.com/sallyport-gateway/sallyport/gateway/proxy"
	"github.com/sallyport-gateway/sallyport/gateway/session"
)

// unreadBodyGrace is how long the server may spend discarding a body that nobody wanted, to keep the connection.
const unreadBodyGrace = 5 * time.Second

// request is one request and what is known of it so far. It is also the request's ResponseWriter.
type request struct {
	http.ResponseWriter
	gateway *Gateway
	state   *state
	conn    *connection
	r       *http.Request
	start   time.Time

	client     netip.Addr
	clientText string
	viaProxy   bool // the peer is a trusted proxy
	scheme     string
	host       string
	target     proxy.Target
	session    *session.Session // nil without a valid one
	route      *proxy.Route
	visit      guard.Visit
	admitted   bool         // the first door let it in, and waits to hear how it ended
	body       *watchedBody // nil without a body

	outcome   Outcome
	forwarded bool // what is written now is an upstream's
	sized     bool // the response has a known length
	status    int
	written   int64
	failure   error
	failureID string

	// The rest is shared with the watch.
	writingSince atomic.Int64
	readingSince atomic.Int64
	progressed   atomic.Bool // it has done something that counts as using its session
	mu           sync.Mutex
	finished     bool
	pass         *pass    // set once it is let through to a route
	prev, next   *request // guarded by the lock of flights
}

func (q *request) WriteHeader(status int) {
	header := q.Header()
	if q.forwarded {
		session.StripSetCookies(header)
	}
	if q.status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		q.status, q.sized = status, header["Content-Length"] != nil
		if !q.forwarded {
			q.hurryUnreadBody()
		}
		if q.body != nil && q.r.ProtoMajor == 1 && q.r.Context().Err() != nil {
			// After a read has timed out, net/http would start each later request on this connection cancelled.
			header.Set("Connection", "close")
		}
	}
	q.ResponseWriter.WriteHeader(status)
}

func (q *request) Write(data []byte) (int, error) {
	if q.status == 0 {
		q.WriteHeader(http.StatusOK)
	}
	q.writingSince.Store(q.gateway.flights.clock.Load())
	n, err := q.ResponseWriter.Write(data)
	q.writingSince.Store(0)
	q.written += int64(n)
	// A download is use of a session. An endless stream of events is not.
	q.progressed.Store(q.sized || q.progressed.Load())
	return n, err
}

func (q *request) FlushError() error {
	if q.status == 0 {
		q.WriteHeader(http.StatusOK)
	}
	q.writingSince.Store(q.gateway.flights.clock.Load())
	defer q.writingSince.Store(0)
	return http.NewResponseController(q.ResponseWriter).Flush()
}

func (q *request) Flush() { _ = q.FlushError() }

func (q *request) Unwrap() http.ResponseWriter { return q.ResponseWriter }

func (q *request) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(q.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if q.forwarded { // a tunnel watches its service instead, so that keepalives do not count
		conn = watchedConn{conn, q}
	}
	return conn, buffers, nil
}

func (q *request) hurryUnreadBody() {
	if q.body != nil && !q.body.ended.Load() && q.r.ProtoMajor == 1 {
		_ = http.NewResponseController(q.ResponseWriter).SetReadDeadline(time.Now().Add(unreadBodyGrace))
	}
}

// watchedBody lets the watch see a client that has stopped sending.
type watchedBody struct {
	io.ReadCloser
	q       *request
	patient bool // its messages may be far apart
	ended   atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	if !b.patient {
		b.q.readingSince.Store(b.q.gateway.flights.clock.Load())
	}
	n, err := b.ReadCloser.Read(p)
	b.q.readingSince.Store(0)
	b.q.conn.Consumed(n)
	b.q.progressed.Store(true)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}

// watchedConn counts what is read from it as use of the request's session.
type watchedConn struct {
	net.Conn
	q *request
}

func (c watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.q.conn.Drained()
	c.q.progressed.Store(true)
	return n, err
}

func (c watchedConn) CloseWrite() error { return listener.CloseWrite(c.Conn) }
