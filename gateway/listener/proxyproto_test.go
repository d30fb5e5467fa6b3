package listener

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/netip"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/pires/go-proxyproto"
)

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

type queuedListener struct {
	net.Listener
	conns chan net.Conn
}

func (l queuedListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l queuedListener) dial() net.Conn {
	near, far := net.Pipe()
	l.conns <- near
	return far
}

func TestConnectionsPastTheirProxyHeaderDoNotQueueWithoutBound(t *testing.T) {
	inner := queuedListener{listen(t), make(chan net.Conn)}
	defer close(inner.conns)
	l := WithProxyProtocol(inner, ProxyOptions{func(netip.Addr) bool { return true }, time.Hour, hclog.NewNullLogger()})
	defer l.Close()
	for n := range maxAwaitedHeaders + 1 {
		if _, err := io.WriteString(inner.dial(), version1); (err != nil) != (n == maxAwaitedHeaders) {
			t.Fatalf("connection %d: %v", n, err)
		}
	}
}
