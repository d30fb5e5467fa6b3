package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sallyport-gateway/sallyport/protocol"
)

// NewHTTPClient returns a client that follows no redirect, sends *.localhost to this machine as
// browsers do, and trusts the CA in caPEM, if any, in place of the system's.
func NewHTTPClient(caPEM string) (*http.Client, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	dial := transport.DialContext
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, port, err := net.SplitHostPort(address); err == nil && strings.HasSuffix(protocol.CanonicalHost(host), ".localhost") {
			address = net.JoinHostPort("localhost", port)
		}
		return dial(ctx, network, address)
	}
	transport.Proxy = func(r *http.Request) (*url.URL, error) {
		if protocol.IsLoopback(protocol.CanonicalHost(r.URL.Host)) {
			return nil, nil
		}
		return http.ProxyFromEnvironment(r)
	}
	transport.ResponseHeaderTimeout = 2 * time.Minute
	if caPEM != "" {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM([]byte(caPEM)) {
			return nil, errors.New("the CA file holds no PEM certificate")
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, nil
}

// ParseOrigin reads a gateway's address as people type it. Plain HTTP is for this machine alone.
func ParseOrigin(address string) (string, error) {
	address = strings.TrimSpace(address)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return "", fmt.Errorf("%.100q is not an address such as https://signin.example.com", address)
	}
	if u.Scheme == "http" && !protocol.IsLoopback(protocol.CanonicalHost(u.Host)) {
		return "", fmt.Errorf("%s would carry your token unencrypted: use https", protocol.Origin(u))
	}
	return protocol.Origin(u), nil
}

// ExplainTransport words a failure to reach a gateway, with the remedy where there is one.
func ExplainTransport(origin string, err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("%s: %w; if the gateway has its own CA, give that certificate with --ca", origin, err)
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s speaks plain HTTP: start the address with http://", origin)
	}
	return fmt.Errorf("cannot reach %s: %w", origin, err)
}

// hungUp reports whether a connection was made, and ended before a whole answer.
func hungUp(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || ok && (failed.Op == "read" || failed.Op == "write") && !failed.Timeout()
}
