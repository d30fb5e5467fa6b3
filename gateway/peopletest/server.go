// Package peopletest runs a real directory and a real mail server on loopback, for tests.
package peopletest

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/gatewaytest"
)

// Password is that of the servers' accounts.
const Password = "the server's password"

// server is a program that can be stopped, and started again on the same ports.
type server struct {
	tb  testing.TB
	dir string
	// Port offers STARTTLS, and TLSPort begins with TLS.
	Port, TLSPort string
	// CAFile has the certificate, which is for 127.0.0.1 and not for localhost.
	CAFile, keyFile string

	command []string
	stop    context.CancelFunc
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newServer(tb testing.TB) *server {
	dir, err := os.MkdirTemp("", "server") // Exim gives up root, and could not enter the test's own folder
	check(tb, err)
	tb.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(tb, os.Chmod(dir, 0o777))
	s := &server{tb: tb, dir: dir, Port: gatewaytest.FreePort(), TLSPort: gatewaytest.FreePort()}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(tb, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test server"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(tb, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(tb, err)
	s.CAFile = s.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	s.keyFile = s.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	return s
}

func (s *server) write(name, text string) (path string) {
	path = filepath.Join(s.dir, name)
	check(s.tb, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// stoppable gives a daemon a context that can end before its test.
type stoppable struct {
	testing.TB
	ctx context.Context
}

func (s stoppable) Context() context.Context { return s.ctx }

// Start returns once the server listens.
func (s *server) Start() {
	s.tb.Helper()
	ctx, stop := context.WithCancel(s.tb.Context())
	s.stop = stop
	gatewaytest.Daemon(stoppable{s.tb, ctx}, s.Port, nil, s.command[0], s.command[1:]...)
	Eventually(s.tb, "the port for TLS opens", func() bool { return listens(s.TLSPort) })
}

// Stop returns once the server's ports are closed.
func (s *server) Stop() {
	s.tb.Helper()
	s.stop()
	Eventually(s.tb, "the server stops", func() bool { return !listens(s.Port) && !listens(s.TLSPort) })
}

func listens(port string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

// Eventually waits for a condition.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("waited in vain until %s", what)
		}
	}
}
