package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	stdlog "log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/sallyport-gateway/sallyport/gateway/budget"
	"github.com/sallyport-gateway/sallyport/gateway/certs"
	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/guard"
	"github.com/sallyport-gateway/sallyport/gateway/listener"
)

const (
	maxHTTP2Streams = 250
	// The server allocates a frame's declared size before it reads the frame.
	maxHTTP2FrameBytes = 32 << 10
	// spareDescriptors are kept from clients, for the database, logs and health checks.
	spareDescriptors = 256
)

// endpoint is a listener as one config has it.
type endpoint struct {
	*config.Listener
	tls    *tls.Config // nil for plain HTTP
	socket *socket
}

// socket is a bound address and its server. It lasts through reloads for as long as some listener has its address.
type socket struct {
	net.Listener
	addr     *net.TCPAddr
	server   *http.Server
	endpoint atomic.Pointer[endpoint] // nil until it serves

	publicTrust certs.PublicTrust
}

// socketKey is equal for listeners that can share a socket from one config to the next.
func socketKey(l *config.Listener) string {
	if strings.HasSuffix(l.Address, ":0") {
		return l.Name + " " + l.Address
	}
	return l.Address
}

func (s *state) socketFor(l *config.Listener) *socket {
	if s != nil {
		for _, e := range s.endpoints {
			if socketKey(e.Listener) == socketKey(l) {
				return e.socket
			}
		}
	}
	return nil
}

func (s *state) socketsNotIn(other *state) (sockets []*socket) {
	for _, e := range s.endpoints {
		if other.socketFor(e.Listener) == nil {
			sockets = append(sockets, e.socket)
		}
	}
	return sockets
}

func bind(l *config.Listener) (*socket, error) {
	bound, err := net.Listen("tcp", l.Address)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("listener %q: %w; ports below 1024 need root or CAP_NET_BIND_SERVICE", l.Name, err)
	}
	if err != nil {
		return nil, fmt.Errorf("listener %q: %w", l.Name, err)
	}
	return &socket{Listener: bound, addr: bound.Addr().(*net.TCPAddr)}, nil
}

func (s *socket) close() {
	if s != nil {
		_ = s.Close()
	}
}

// serve starts the server of an endpoint's socket.
func (g *Gateway) serve(e *endpoint) {
	s, limits := e.socket, g.Config().Limits
	accepted := s.Listener
	if e.ProxyProtocol {
		accepted = listener.WithProxyProtocol(accepted, listener.ProxyOptions{Trusted: g.isTrustedProxy, Timeout: limits.HeaderTimeout, Log: g.log})
	}
	accepted = g.conns.Listener(g.guard.Listener(accepted))
	accepted = listener.WithTLS(accepted, func() *tls.Config { return s.endpoint.Load().tls }, limits.HeaderTimeout, g.log)

	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // gRPC on loopback or behind a balancer
	s.server = &http.Server{
		Handler:           http.HandlerFunc(g.handle),
		Protocols:         protocols,
		ReadHeaderTimeout: limits.HeaderTimeout,
		IdleTimeout:       limits.IdleTimeout,
		MaxHeaderBytes:    limits.MaxHeaderBytes,
		HTTP2:             &http.HTTP2Config{MaxConcurrentStreams: maxHTTP2Streams, MaxReadFrameSize: maxHTTP2FrameBytes},
		ErrorLog:          stdlog.New(serverLog{g.log}, "", 0),
		ConnContext:       s.connContext,

		DisableGeneralOptionsHandler: true,
	}
	g.log.Info("listening", "listener", e.Name, "address", s.addr.String(), "tls", e.TLS)
	g.servers.Go(func() {
		if err := s.server.Serve(accepted); !errors.Is(err, http.ErrServerClosed) {
			select {
			case g.broken <- fmt.Errorf("listener %q: %w", e.Name, err):
			default:
			}
		}
	})
}

// limitConnections fits the config's limits to the descriptors and the memory that the process may use.
func (g *Gateway) limitConnections(s *state, first bool) {
	asked := s.cfg.Limits
	limits := listener.Limits{
		Connections: asked.MaxConnections, Anonymous: asked.MaxAnonymous, HeaderBytes: asked.MaxHeaderBytes,
		Descriptors: max(listener.DescriptorLimit()-spareDescriptors, 32),
	}
	if most := limits.Descriptors / 2; first && most < limits.Connections {
		g.log.Info("the limit on open files lowers max_connections", "to", most)
	}
	if most := budget.Scale(config.DefaultMaxAnonymous); budget.IsTight() && most < limits.Anonymous {
		limits.Anonymous = most
		if first {
			g.log.Info("the limit on memory lowers max_anonymous_connections", "to", most)
		}
	}
	s.table.LimitConnections(limits.Descriptors / 3)
	g.conns.SetLimits(limits)
}

// connection is what a request knows of the connection that it came on.
type connection struct {
	*listener.Conn
	socket *socket
	cancel context.CancelFunc
}

// Abort closes the connection and cancels its requests.
func (c *connection) Abort() {
	_ = c.CloseNow()
	c.cancel()
}

type connectionKey struct{}

func connectionOf(r *http.Request) *connection {
	return r.Context().Value(connectionKey{}).(*connection)
}

func vouch(r *http.Request, user string) { connectionOf(r).Vouch(user) }

func (s *socket) connContext(ctx context.Context, conn net.Conn) context.Context {
	ctx = guard.ConnContext(ctx, conn)
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	c := &connection{Conn: conn.(*listener.Conn), socket: s}
	ctx, c.cancel = context.WithCancel(ctx) // its parent never ends, so nothing keeps it alive
	c.OnHangUp(c.cancel)
	return context.WithValue(ctx, connectionKey{}, c)
}

// serverLog takes net/http's own messages. All but panics are about clients, who could fill the log with them.
type serverLog struct{ hclog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	level, message := hclog.Debug, strings.TrimSpace(string(line))
	if strings.HasPrefix(message, "http: panic") || strings.HasPrefix(message, "http2: panic") || strings.HasPrefix(message, "http: Accept error") {
		level = hclog.Error
	}
	l.Log(level, "from the HTTP server", "message", message)
	return len(line), nil
}
