package guard

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/gateway/guard/bans"
	"github.com/sallyport-gateway/sallyport/gateway/listener"
	"github.com/sallyport-gateway/sallyport/ids"
)

// Listener returns a listener that closes banned addresses' connections before a byte is read, and shows
// the rest to the detector. It goes outside any PROXY-protocol listener, and inside TLS.
func (g *Guard) Listener(inner net.Listener) net.Listener {
	g.addPort(endpoint(inner.Addr()).Port())
	return guardedListener{inner, g}
}

type guardedListener struct {
	net.Listener
	guard *Guard
}

func endpoint(addr net.Addr) netip.AddrPort {
	if tcp, ok := addr.(*net.TCPAddr); ok {
		return netip.AddrPortFrom(listener.AddrOf(tcp), uint16(tcp.Port))
	}
	return netip.AddrPort{}
}

func (l guardedListener) Accept() (net.Conn, error) {
	g := l.guard
	for {
		inner, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		client := endpoint(inner.RemoteAddr())
		if g.bans.Restriction(client.Addr()) >= bans.Automatic {
			g.refusedConnections.Add(1)
			reset(inner)
			continue
		}
		c := &conn{Conn: inner, guard: g, opened: time.Now()}
		c.evidence.Client, c.evidence.Server, c.evidence.Backlogged = client, endpoint(inner.LocalAddr()), c.backlogged
		c.client.Addr, c.client.Abort = client.Addr(), c.abort
		c.client.AllowUntil(c.opened.Add(bans.ConnectGrace))
		c.reported = watches(g.config.Load(), client.Addr()) && g.judge.events.add(event{kind: opened, at: c.opened, conn: c})
		g.bans.Track(&c.client)
		return c, nil
	}
}

// reset closes a connection and leaves nothing of it in the kernel: no unsent data, and no TIME_WAIT.
func reset(c net.Conn) {
	if tcp, ok := c.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

// conn is an accepted connection.
type conn struct {
	net.Conn
	client   bans.Client
	guard    *Guard
	opened   time.Time
	evidence ids.Conn
	reported bool // the detector knows of it

	firstRoute      atomic.Pointer[string] // nil until it has carried a request
	received, sent  atomic.Uint64
	writing, closed atomic.Bool
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && c.reported {
		c.received.Add(uint64(n))
		c.evidence.Received(n)
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	if !c.reported {
		return c.Conn.Write(p)
	}
	c.evidence.Sent(len(p))
	c.writing.Store(true)
	n, err := c.Conn.Write(p)
	c.writing.Store(false)
	c.sent.Add(uint64(n))
	return n, err
}

// NetConn is the connection that c wraps.
func (c *conn) NetConn() net.Conn { return c.Conn }

// backlogged also sees a slow reader whose reply fitted in the socket's buffer, so that no write blocks.
func (c *conn) backlogged() bool { return c.writing.Load() || listener.SendProgress(c.Conn).Backlogged }

// awaitsHandshake reports whether the client has spoken and heard nothing yet, which on a busy gateway is not its fault.
func (c *conn) awaitsHandshake() bool { return c.received.Load() > 0 && c.sent.Load() == 0 }

// smallestWindow is less than any ordinary client takes before it first has to read.
const smallestWindow = 16 << 10

// refusesReply reports whether the client has stopped taking data almost at once.
func (c *conn) refusesReply() bool {
	sent := listener.SendProgress(c.Conn)
	return sent.WindowClosed && sent.Acknowledged < smallestWindow
}

// CloseWrite ends the sending direction alone.
func (c *conn) CloseWrite() error { return listener.CloseWrite(c.Conn) }

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.guard.bans.Untrack(&c.client)
		if c.reported {
			c.guard.judge.events.add(event{kind: closed, at: time.Now(), conn: c})
		}
	}
	return c.Conn.Close()
}

func (c *conn) abort() {
	c.guard.refusedConnections.Add(1)
	reset(c.Conn)
	_ = c.Close()
}

// flow stands in for the flow record that capture would have given.
func (c *conn) flow(end time.Time) *flow.Flow {
	client, server := c.evidence.Client, c.evidence.Server
	received, sent := c.received.Load(), c.sent.Load()
	return &flow.Flow{
		Endpoints: flow.Endpoints{Src: client.Addr(), SrcPort: client.Port(), Dst: server.Addr(), DstPort: server.Port(), Protocol: flow.TCP},
		Start:     flow.At(c.opened), Last: flow.At(c.opened.Add(end.Sub(c.opened))), State: flow.SF, Ending: flow.TimedOut, Completed: true,
		Orig: flow.Side{Bytes: received, FrameBytes: received}, Resp: flow.Side{Bytes: sent, FrameBytes: sent},
		Alerted: c.guard.bans.Restriction(client.Addr()) != bans.None && !c.client.SignedIn(),
	}
}

type connKey struct{}

// ConnContext is for http.Server's field of that name. It lets Admit find a request's connection.
func ConnContext(ctx context.Context, c net.Conn) context.Context {
	for {
		switch wrapper := c.(type) {
		case *tls.Conn:
			c = wrapper.NetConn()
		case *listener.Conn:
			c = wrapper.Conn
		case *conn:
			return context.WithValue(ctx, connKey{}, wrapper)
		default:
			return ctx
		}
	}
}
