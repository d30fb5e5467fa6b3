package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sallyport-gateway/sallyport/internal/fastconn"
)

const (
	dialTimeout     = 5 * time.Second
	maxIdleConns    = 512
	idleSweep       = 30 * time.Second // a connection left idle from one sweep to the next is closed
	maxResponseHead = 256 << 10
)

// upstream is one server behind a route, with its idle connections.
type upstream struct {
	url              *url.URL
	network, address string
	host             string // its own name for a Host header
	origin           string
	basePath         string
	tls              *tls.Config // nil for plain text
	http2, probes    *http.Transport

	down, watched atomic.Bool

	mu      sync.Mutex
	idle    []*upstreamConn // the most recently used last
	unused  int             // how many at the start of idle nobody has needed since the last sweep
	sweeper *time.Timer     // nil when no sweep is due
	closed  bool
}

// dialError means that nothing was sent, so that any request may go elsewhere.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func newUpstream(address *url.URL, trust *tls.Config, responseTimeout time.Duration) *upstream {
	u := &upstream{url: address, network: "tcp", host: address.Host, basePath: address.EscapedPath()}
	scheme, port := "http", "80"
	if address.Scheme == "https" {
		scheme, port, u.tls = "https", "443", trust.Clone()
		u.tls.ServerName = cmp.Or(u.tls.ServerName, address.Hostname())
		u.tls.ClientSessionCache = tls.NewLRUClientSessionCache(4)
	}
	u.address = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), port))
	if address.Scheme == "unix" {
		u.network, u.address, u.host, u.basePath = "unix", address.Path, "localhost", ""
	}
	u.origin = scheme + "://" + u.host

	u.http2, u.probes = u.newTransport("h2"), u.newTransport("http/1.1")
	u.http2.ResponseHeaderTimeout = responseTimeout
	if address.Scheme == "h2c" {
		u.probes = u.http2
	}
	return u
}

func (u *upstream) newTransport(protocol string) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, _, err := u.dial(ctx, protocol)
		return conn, err
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP1(protocol != "h2")
	protocols.SetHTTP2(protocol == "h2")
	protocols.SetUnencryptedHTTP2(protocol == "h2")
	return &http.Transport{
		DialContext:            dial,
		DialTLSContext:         dial,
		Protocols:              protocols,
		DisableCompression:     true,
		IdleConnTimeout:        2 * idleSweep,
		MaxResponseHeaderBytes: maxResponseHead,
	}
}

// dial returns a connection, and the socket below it, which is the same unless there is TLS.
func (u *upstream) dial(ctx context.Context, protocol string) (conn, socket net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if socket, err = new(net.Dialer).DialContext(ctx, u.network, u.address); err != nil {
		return nil, nil, dialError{err}
	}
	if socket = fastconn.Wrap(socket); u.tls == nil {
		return socket, socket, nil
	}
	settings := u.tls.Clone()
	settings.NextProtos = []string{protocol}
	secured := tls.Client(socket, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, dialError{err}
	}
	return secured, socket, nil
}

// takeIdle returns the most recently used idle connection, or nil.
func (u *upstream) takeIdle() *upstreamConn {
	u.mu.Lock()
	defer u.mu.Unlock()
	last := len(u.idle) - 1
	if last < 0 {
		return nil
	}
	conn := u.idle[last]
	u.idle[last] = nil
	u.idle, u.unused = u.idle[:last], min(u.unused, last)
	return conn
}

func (u *upstream) putIdle(conn *upstreamConn) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.closed || len(u.idle) >= maxIdleConns {
		conn.close()
		return
	}
	u.idle = append(u.idle, conn)
	if u.sweeper == nil {
		u.sweeper = time.AfterFunc(idleSweep, u.sweep)
	}
}

func (u *upstream) sweep() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, conn := range u.idle[:u.unused] {
		conn.close()
	}
	u.idle = slices.Delete(u.idle, 0, u.unused)
	u.unused, u.sweeper = len(u.idle), nil
	if len(u.idle) > 0 {
		u.sweeper = time.AfterFunc(idleSweep, u.sweep)
	}
}

func (u *upstream) close() {
	u.mu.Lock()
	u.closed, u.unused = true, len(u.idle)
	if u.sweeper != nil {
		u.sweeper.Stop()
	}
	u.mu.Unlock()
	u.sweep()
	u.http2.CloseIdleConnections()
	u.probes.CloseIdleConnections()
}
