package listener

import (
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// tlsListenerFor also returns what a client needs to trust the listener.
func tlsListenerFor(t *testing.T, timeout time.Duration) (net.Listener, *tls.Config) {
	sample := httptest.NewTLSServer(nil)
	defer sample.Close()
	l := WithTLS(listen(t), func() *tls.Config { return sample.TLS }, timeout)
	t.Cleanup(func() { l.Close() })
	trust := sample.Client().Transport.(*http.Transport).TLSClientConfig
	trust.ServerName = "example.com"
	return l, trust
}

func serveHTTP(t *testing.T, l net.Listener) {
	server := &httptest.Server{Listener: l, Config: &http.Server{Handler: http.NotFoundHandler(), ErrorLog: log.New(io.Discard, "", 0)}}
	server.Start()
	t.Cleanup(server.Close)
}

func TestASilentPeerDelaysNoHandshakeAndEndsWithTheListener(t *testing.T) {
	l, trust := tlsListenerFor(t, time.Hour)
	silent := dial(t, l, "")
	if _, err := io.WriteString(tls.Client(dial(t, l, ""), trust), "hello"); err != nil {
		t.Fatal(err)
	}
	expect(t, accept(t, l), "hello")

	l.Close()
	if !closedByPeer(silent, 10*time.Second) {
		t.Error("the silent peer outlasted the listener")
	}
	if _, err := l.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a closed listener gave %v", err)
	}
}

func TestTheTLSDeadlineCoversOnlyTheHandshake(t *testing.T) {
	l, trust := tlsListenerFor(t, time.Second)
	valid := tls.Client(dial(t, l, ""), trust)
	if err := valid.Handshake(); err != nil {
		t.Fatal(err)
	}
	conn := accept(t, l)
	serveHTTP(t, l)
	if !closedByPeer(dial(t, l, ""), 10*time.Second) {
		t.Fatal("a silent peer was kept")
	}
	_, _ = io.WriteString(valid, "later")
	expect(t, conn, "later")
}

func TestPlainHTTPOnATLSPortIsToldSo(t *testing.T) {
	l, _ := tlsListenerFor(t, time.Minute)
	serveHTTP(t, l)
	reply, _ := io.ReadAll(dial(t, l, "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n"))
	if !strings.Contains(string(reply), "HTTP request to an HTTPS server") {
		t.Errorf("got %q", reply)
	}
}
