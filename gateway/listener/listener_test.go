package listener

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pires/go-proxyproto"
)

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

func dial(t *testing.T, l net.Listener, send string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	if _, err := io.WriteString(conn, send); err != nil {
		t.Fatal(err)
	}
	return conn
}

func accept(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func closedByPeer(conn net.Conn, patience time.Duration) bool {
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	_, err := io.Copy(io.Discard, conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func proxyListenerFor(t *testing.T, trusted bool, timeout time.Duration) net.Listener {
	l := WithProxyProtocol(listen(t), ProxyOptions{func(netip.Addr) bool { return trusted }, timeout, hclog.NewNullLogger()})
	t.Cleanup(func() { l.Close() })
	return l
}

const version1 = "PROXY TCP4 192.0.2.7 192.0.2.1 5000 443\r\n"

func TestProxyHeaders(t *testing.T) {
	client, server := &net.TCPAddr{IP: net.ParseIP("2001:db8::7"), Port: 5000}, &net.TCPAddr{IP: net.ParseIP("2001:db8::1"), Port: 443}
	long := proxyproto.HeaderProxyFromAddrs(2, client, server)
	if err := long.SetTLVs([]proxyproto.TLV{{Type: proxyproto.PP2_TYPE_NOOP, Value: make([]byte, 1000)}}); err != nil {
		t.Fatal(err)
	}
	version2, _ := long.Format()
	local, _ := (&proxyproto.Header{Version: 2, Command: proxyproto.LOCAL}).Format()

	l := proxyListenerFor(t, true, time.Minute)
	dial(t, l, "") // a silent peer, first in the queue
	for header, want := range map[string]string{
		version1: "192.0.2.7", string(version2): "2001:db8::7", string(local): "127.0.0.1", "PROXY UNKNOWN\r\n": "127.0.0.1",
	} {
		sender := dial(t, l, header[:9])
		time.Sleep(5 * time.Millisecond)
		_, _ = io.WriteString(sender, header[9:]+"hello")
		conn := accept(t, l)
		if got := AddrOf(conn.RemoteAddr()).String(); got != want {
			t.Errorf("%q gave %s", header, got)
		}
		expect(t, conn, "hello")
	}
}

func TestProxyDeadlineCoversOnlyTheHeader(t *testing.T) {
	l := proxyListenerFor(t, true, 300*time.Millisecond)
	valid := dial(t, l, version1)
	conn := accept(t, l)
	if !closedByPeer(dial(t, l, ""), 10*time.Second) {
		t.Fatal("a silent peer was kept")
	}
	_, _ = io.WriteString(valid, "later")
	expect(t, conn, "later")
}

func TestProxyHeaderIsNeverGuessed(t *testing.T) {
	if !closedByPeer(dial(t, proxyListenerFor(t, true, time.Minute), "GET / HTTP/1.1\r\nHost: a\r\n\r\n"), 10*time.Second) {
		t.Error("a trusted peer got in without a header")
	}
	l := proxyListenerFor(t, false, time.Minute)
	dial(t, l, version1)
	conn := accept(t, l)
	if !AddrOf(conn.RemoteAddr()).IsLoopback() {
		t.Errorf("an untrusted peer became %s", conn.RemoteAddr())
	}
	expect(t, conn, version1)
}

func FuzzProxyHeader(f *testing.F) {
	f.Add([]byte(version1))
	f.Add(append(bytes.Clone(proxyproto.SIGV2), 0x21, 0x11, 0, 12, 1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 0, 2))
	f.Fuzz(func(t *testing.T, data []byte) {
		if header, err := readProxyHeader(bufio.NewReaderSize(bytes.NewReader(data), 256)); err == nil && header == nil {
			t.Error("no header and no error")
		}
	})
}

func tracked(t *testing.T, limits Limits) (*Tracker, func() (client net.Conn, server *Conn)) {
	never := func(netip.Addr) bool { return false }
	tracker := NewTracker(limits, never, never, time.Now())
	l := tracker.Listener(listen(t))
	return tracker, func() (net.Conn, *Conn) { return dial(t, l, ""), accept(t, l).(*Conn) }
}

func TestFloodDisplacesOnlyAnonymousConnections(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 20, Anonymous: 8})
	signedIn, conn := connect()
	conn.Trust()
	downloading, conn := connect()
	conn.BeginRequest(new(http.Request))
	stalest, _ := connect()
	var newest net.Conn
	for range 50 {
		newest, _ = connect()
	}
	if got := tracker.Stats(); got != (Stats{Open: 9, Anonymous: 8, Evicted: 44}) {
		t.Errorf("stats = %+v", got)
	}
	if !closedByPeer(stalest, 10*time.Second) {
		t.Error("the stalest connection was kept")
	}
	for name, kept := range map[string]net.Conn{"signed in": signedIn, "downloading": downloading, "newest": newest} {
		if closedByPeer(kept, 10*time.Millisecond) {
			t.Errorf("%s was closed", name)
		}
	}
}

func TestAFewConnectionsFromAFamiliarAddressOutlastAFlood(t *testing.T) {
	const limit = 8 * familiarPerPeer
	office := netip.MustParseAddr("192.0.2.1")
	tracker := NewTracker(Limits{Connections: limit, Anonymous: limit}, nil, func(a netip.Addr) bool { return a.Is4() }, time.Now())
	connect := func(n int, from func(i int) netip.Addr) (conns []*Conn) {
		for i := range n {
			end, _ := net.Pipe()
			conns = append(conns, &Conn{Conn: end, Peer: from(i), tracker: tracker})
			tracker.admit(conns[i])
		}
		return conns
	}
	expectOpen := func(what string, conns []*Conn, want int) {
		t.Helper()
		if got := len(slices.DeleteFunc(slices.Clone(conns), func(c *Conn) bool { return c.in == nil })); got != want {
			t.Errorf("%s: %d are open, want %d", what, got, want)
		}
	}
	fromOffice := connect(2*familiarPerPeer, func(int) netip.Addr { return office })
	fromHomes := connect(limit, func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}) })
	connect(3*limit, func(int) netip.Addr { return netip.IPv6Loopback() })
	expectOpen("from one address", fromOffice, familiarPerPeer)
	expectOpen("from all familiar addresses", slices.Concat(fromOffice, fromHomes), limit/4)

	tracker.change(nil, func() { tracker.setHeld(fromOffice[0], 2*leastBudget) })
	expectOpen("one that fills the memory", fromOffice[:1], 0)
	fromOffice[1].Trust()
	if tracker.CloseAll(); tracker.favoured != 0 || len(tracker.favouredAt) != 0 {
		t.Errorf("still counted: %d, %v", tracker.favoured, tracker.favouredAt)
	}
}

func TestSlowRequestsLeaveRoomForNewConnections(t *testing.T) {
	_, connect := tracked(t, Limits{Connections: 100, Anonymous: 16})
	for range 30 {
		_, conn := connect()
		conn.BeginRequest(new(http.Request))
	}
	newcomer, _ := connect()
	connect()
	connect()
	if closedByPeer(newcomer, 10*time.Millisecond) {
		t.Error("the newcomer was closed before it could speak")
	}
}

func TestUnfinishedHeadersAndStreamsAreBounded(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 1000, Anonymous: 200})
	ordinary, conn := connect()
	_, _ = ordinary.Write(make([]byte, 2000))
	expect(t, conn, string(make([]byte, 2000)))
	for range 100 {
		client, conn := connect()
		_, _ = client.Write(make([]byte, 60<<10))
		expect(t, conn, string(make([]byte, 60<<10)))
	}
	if open := tracker.Stats().Open; open != 1+leastBudget/(60<<10*parsedPerByte) || closedByPeer(ordinary, 10*time.Millisecond) {
		t.Errorf("%d connections hold 60 KiB each", open)
	}
	tracker.CloseAll()
	for range 30 {
		_, conn := connect()
		for range 200 {
			conn.BeginRequest(new(http.Request))
		}
	}
	if open := tracker.Stats().Open; open != leastBudget/(200*perRequest) {
		t.Errorf("%d connections hold 200 requests each", open)
	}
	tracker.CloseAll()
	if tracker.held != 0 || tracker.heldSquare != 0 || tracker.Stats().Open != 0 {
		t.Errorf("left over: %d bytes, %d squared", tracker.held, tracker.heldSquare)
	}
}

func TestOnlyUnreadBodiesAreHeld(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 1000, Anonymous: 200})
	const size = 1 << 20
	upload := func(consumed int) net.Conn {
		client, conn := connect()
		conn.BeginRequest(new(http.Request))
		go client.Write(make([]byte, size)) //nolint:errcheck // the read below fails with it
		if _, err := io.CopyN(io.Discard, conn, size); err != nil {
			t.Fatal(err)
		}
		conn.Consumed(consumed)
		return client
	}
	signingIn := upload(size)
	for range 40 {
		upload(0)
	}
	if open := tracker.Stats().Open; open != leastBudget/size || closedByPeer(signingIn, 10*time.Millisecond) {
		t.Errorf("%d connections are open", open)
	}
}

func TestSweepClosesAStalledWrite(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 10, Anonymous: 10})
	quiet, _ := connect()
	_, conn := connect()
	failed := make(chan error)
	go func() {
		_, err := conn.Write(make([]byte, 32<<20))
		failed <- err
	}()
	for conn.writingSince.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	tracker.Sweep(time.Now().Add(time.Hour), time.Minute)
	if err := <-failed; err == nil {
		t.Error("the write finished")
	}
	if closedByPeer(quiet, 10*time.Millisecond) {
		t.Error("a quiet connection was closed")
	}
}
