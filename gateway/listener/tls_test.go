package listener

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

// sampleTLS returns a server's config, and what a client needs to trust it.
func sampleTLS() (config, trust *tls.Config) {
	sample := httptest.NewTLSServer(nil)
	defer sample.Close()
	trust = sample.Client().Transport.(*http.Transport).TLSClientConfig
	trust.ServerName = "example.com"
	return sample.TLS, trust
}

func tlsListenerFor(t *testing.T, timeout time.Duration) (l net.Listener, trust *tls.Config) {
	config, trust := sampleTLS()
	l = WithTLS(listen(t), func() *tls.Config { return config }, timeout, hclog.NewNullLogger())
	t.Cleanup(func() { l.Close() })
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
	config, trust := sampleTLS()
	config.SessionTicketsDisabled = true // a pipe has no buffer to take one
	socket := listen(t)
	synctest.Test(t, func(t *testing.T) {
		inner := queuedListener{socket, make(chan net.Conn)}
		defer close(inner.conns)
		l := WithTLS(inner, func() *tls.Config { return config }, time.Second, hclog.NewNullLogger())
		defer l.Close()
		valid := tls.Client(inner.dial(), trust)
		if err := valid.Handshake(); err != nil {
			t.Fatal(err)
		}
		conn := accept(t, l)
		go func() { _ = http.Serve(l, nil) }()
		if !closedByPeer(inner.dial(), 2*time.Second) {
			t.Fatal("a silent peer was kept")
		}
		go func() { _, _ = io.WriteString(valid, "later") }()
		expect(t, conn, "later")
	})
}

func TestPlainHTTPOnATLSPortIsToldSo(t *testing.T) {
	l, _ := tlsListenerFor(t, time.Minute)
	serveHTTP(t, l)
	reply, _ := io.ReadAll(dial(t, l, "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n"))
	if !strings.Contains(string(reply), "HTTP request to an HTTPS server") {
		t.Errorf("got %q", reply)
	}
}

func TestAPanicInAHandshakeEndsOnlyItsConnection(t *testing.T) {
	reader, writer := io.Pipe()
	faulty := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { panic("no certificate") }}
	l := WithTLS(listen(t), func() *tls.Config { return faulty }, time.Hour, hclog.New(&hclog.LoggerOptions{Output: writer, JSONFormat: true}))
	defer l.Close()
	for range 2 {
		ended := make(chan error)
		client := tls.Client(dial(t, l, ""), &tls.Config{ServerName: "example.com"})
		go func() { ended <- client.Handshake() }()
		var line struct{ Cause string }
		if err := json.NewDecoder(reader).Decode(&line); err != nil || line.Cause != "no certificate" {
			t.Errorf("the log has %+v, %v", line, err)
		}
		if err := <-ended; !errors.Is(err, io.EOF) {
			t.Errorf("the client got %v", err)
		}
	}
}
