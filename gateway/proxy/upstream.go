package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/config"
)

const (
	dialTimeout     = 5 * time.Second
	maxResponseHead = 256 << 10
	// reusePause is how long an upstream that has sent a stray response gets a new connection for each request.
	reusePause = 10 * time.Minute
)

// The protocols' names in TLS.
const (
	alpnHTTP1 = "http/1.1"
	alpnHTTP2 = "h2"
)

// upstream is one server behind a route.
type upstream struct {
	url              *url.URL
	network, address string
	host             string // its own name for a Host header
	origin           string
	basePath         string
	tls              *tls.Config // nil for plain text
	http2, probes    *http.Transport
	pool             *pool

	down, watched, closed atomic.Bool
	strayedAt             atomic.Pointer[time.Time] // when it last sent a response that nobody asked for
}

// dialError means that nothing was sent, so that any request may go elsewhere.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

func newUpstream(address *url.URL, route *config.Route, trust *tls.Config, connections *pool) *upstream {
	u := &upstream{url: address, network: "tcp", host: address.Host, basePath: address.EscapedPath(), pool: connections}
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

	u.http2 = u.newTransport(alpnHTTP2)
	u.http2.HTTP2 = &http.HTTP2Config{WriteByteTimeout: route.ResponseTimeout}
	if address.Scheme == "h2c" {
		u.probes = u.newTransport(alpnHTTP2)
	} else {
		u.probes = u.newTransport(alpnHTTP1, alpnHTTP2) // a gRPC server may speak only the second
	}
	u.probes.DisableKeepAlives = true
	return u
}

func (u *upstream) newTransport(offered ...string) *http.Transport {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, _, err := u.dial(ctx, offered...)
		return conn, err
	}
	protocols := new(http.Protocols)
	protocols.SetHTTP1(slices.Contains(offered, alpnHTTP1))
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(!protocols.HTTP1())
	return &http.Transport{
		DialContext:            dial,
		DialTLSContext:         dial,
		Protocols:              protocols,
		DisableCompression:     true,
		IdleConnTimeout:        2 * idleSweep,
		ExpectContinueTimeout:  continueTimeout,
		MaxResponseHeaderBytes: maxResponseHead,
	}
}

// streamSocket is what TCP and Unix sockets have in common.
type streamSocket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// countedSocket counts against the pool's limit until it is closed.
type countedSocket struct {
	streamSocket
	release func()
}

func (s *countedSocket) Close() error {
	defer s.release()
	return s.streamSocket.Close()
}

// dial returns a connection, and the socket below it, which is the same unless there is TLS.
func (u *upstream) dial(ctx context.Context, offered ...string) (net.Conn, streamSocket, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	u.pool.reserve()
	dialed, err := new(net.Dialer).DialContext(ctx, u.network, u.address)
	if err != nil {
		u.pool.release()
		return nil, nil, dialError{err}
	}
	socket := &countedSocket{dialed.(streamSocket), sync.OnceFunc(u.pool.release)}
	if u.tls == nil {
		return socket, socket, nil
	}
	settings := u.tls.Clone()
	settings.NextProtos = offered
	secured := tls.Client(socket, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		return nil, nil, dialError{err}
	}
	return secured, socket, nil
}

// isOutOfDescriptors reports whether a failure to connect is the gateway's own, and says nothing of the upstream.
func isOutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// strayedLately reports whether the upstream's connections are not to be trusted with a second request.
func (u *upstream) strayedLately() bool {
	at := u.strayedAt.Load()
	return at != nil && time.Since(*at) < reusePause
}

func (u *upstream) close() {
	u.closed.Store(true)
	u.pool.closeIdle(u)
	u.http2.CloseIdleConnections()
}
