package proxy

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"net/url"
	"strings"
	"sync"
)

// overHTTP2 carries the exchange on the standard library's client, for gRPC and h2c upstreams.
func (x *exchange) overHTTP2(ctx context.Context, u *upstream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The client's goroutines may outlive the round trip, and must not touch the response after it.
	var mu sync.Mutex
	waiting, shared := true, *x
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		Got1xxResponse: func(status int, header textproto.MIMEHeader) error {
			mu.Lock()
			defer mu.Unlock()
			if waiting {
				shared.relayInformational(status, http.Header(header))
			}
			return nil
		},
	})
	request, err := shared.newRequest(ctx, u)
	if err != nil {
		return err
	}
	response, err := u.http2.RoundTrip(request)
	mu.Lock()
	waiting = false
	mu.Unlock()
	if err != nil {
		return err
	}
	defer response.Body.Close()
	defer x.abandonBody()
	return x.relay(response, false)
}

func (x *exchange) newRequest(ctx context.Context, u *upstream) (*http.Request, error) {
	var body io.Reader
	trailer := http.Header{}
	copyTrailer := func() { x.eachTrailer(func(name string, values []string) { trailer[name] = values }) }
	switch {
	case x.whole != nil:
		body = bytes.NewReader(x.whole)
	case x.stream != nil:
		copyTrailer()
		body = readThen{x.stream, copyTrailer}
	}
	request, err := http.NewRequestWithContext(ctx, x.r.Method, u.origin, body)
	if err != nil {
		return nil, err
	}
	base, rest := x.path(u)
	if path := base + rest; strings.HasPrefix(path, "//") {
		request.URL.Path, _ = url.PathUnescape(path)
		request.URL.RawPath = path
	} else {
		request.URL.Opaque = path // sent as it is
	}
	request.URL.RawQuery, request.URL.ForceQuery = strings.CutPrefix(x.Target.Query, "?")
	request.Host, request.ContentLength, request.Trailer = x.host(u), x.r.ContentLength, trailer
	request.Header["User-Agent"] = nil // the client's or none, never Go's
	x.eachHeader(func(name, value string) { request.Header[name] = append(request.Header[name], value) })
	return request, nil
}

// readThen calls atEnd before it reports the end of its reader.
type readThen struct {
	io.Reader
	atEnd func()
}

func (r readThen) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF {
		r.atEnd()
	}
	return n, err
}
