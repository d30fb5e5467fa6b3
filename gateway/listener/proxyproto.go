// Package listener holds what happens to a connection before HTTP: the PROXY protocol, TLS, and the limits that keep
// a flood of connections from using up memory or shutting out signed-in clients.
package listener

import (
	"bufio"
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pires/go-proxyproto"
)

// maxAwaitedHeaders bounds the connections from trusted peers that wait for their PROXY header, or then for an Accept.
const maxAwaitedHeaders = 4096

// AddrOf returns the IP address of a TCP endpoint, with IPv4 unmapped and no zone.
func AddrOf(endpoint net.Addr) netip.Addr {
	if tcp, ok := endpoint.(*net.TCPAddr); ok {
		return tcp.AddrPort().Addr().Unmap().WithZone("")
	}
	return netip.Addr{}
}

// ProxyOptions configure [WithProxyProtocol].
type ProxyOptions struct {
	Trusted func(netip.Addr) bool
	Timeout time.Duration
	Log     hclog.Logger
}

// WithProxyProtocol requires a PROXY header, version 1 or 2, from trusted peers, and looks for none from others.
// Accept returns a connection only once its header is read, so that its RemoteAddr never waits.
func WithProxyProtocol(inner net.Listener, options ProxyOptions) net.Listener {
	awaited := make(chan struct{}, maxAwaitedHeaders)
	return withOpenings(inner, options.Log, func(conn net.Conn) opening {
		if !options.Trusted(AddrOf(conn.RemoteAddr())) {
			return nil
		}
		return func(ctx context.Context, serve func(net.Conn)) {
			select {
			case awaited <- struct{}{}:
				defer func() { <-awaited }()
				if proxied := options.awaitHeader(ctx, conn); proxied != nil {
					serve(proxied)
				}
			default:
				_ = conn.Close()
			}
		}
	})
}

func (o ProxyOptions) awaitHeader(ctx context.Context, conn net.Conn) net.Conn {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetReadDeadline(time.Now().Add(o.Timeout))
	reader := bufio.NewReaderSize(conn, 256)
	header, err := readProxyHeader(reader)
	if err != nil {
		o.Log.Debug("no PROXY header from a trusted peer", "peer", conn.RemoteAddr().String(), "error", err)
		_ = conn.Close()
		return nil
	}
	_ = conn.SetReadDeadline(time.Time{})
	proxied := &proxiedConn{Conn: conn, client: conn.RemoteAddr()}
	proxied.early, _ = reader.Peek(reader.Buffered())
	if client, ok := header.SourceAddr.(*net.TCPAddr); ok && header.Command.IsProxy() {
		proxied.client = client
	}
	return proxied
}

func readProxyHeader(reader *bufio.Reader) (*proxyproto.Header, error) {
	// The library wants a version 1 line to be there whole, but TCP may deliver it in pieces.
	if start, err := reader.Peek(len(proxyproto.SIGV1)); err == nil && string(start) == string(proxyproto.SIGV1) {
		for n := len(start) + 1; start[len(start)-1] != '\n'; n++ {
			start, err = reader.Peek(n)
			if err != nil {
				return nil, err
			}
		}
	}
	return proxyproto.Read(reader)
}

type proxiedConn struct {
	net.Conn
	client net.Addr
	early  []byte // read along with the header
}

func (c *proxiedConn) RemoteAddr() net.Addr { return c.client }
func (c *proxiedConn) NetConn() net.Conn    { return c.Conn }
func (c *proxiedConn) CloseWrite() error    { return CloseWrite(c.Conn) }

func (c *proxiedConn) Read(p []byte) (int, error) {
	if len(c.early) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.early)
	c.early = c.early[n:]
	return n, nil
}

// CloseWrite ends a connection's sending direction alone, if it can.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
