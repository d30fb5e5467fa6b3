package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
)

// smallBody is the size up to which a request's body is read before an upstream is chosen. It then goes out in one
// write with the headers, and can be sent again.
const smallBody = 16 << 10

// Forwarding is what the gateway has established about a request.
type Forwarding struct {
	Target   Target
	Client   string    // the real client's address
	Scheme   string    // as the client sees it
	Identity *Identity // nil for nobody
}

// Error is a request that could not be carried through.
type Error struct {
	// Status is what to tell the client. It is zero if the response has begun: then only breaking the connection off
	// can show that it is incomplete.
	Status int
	Cause  error
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// exchange is one request on its way through.
type exchange struct {
	Forwarding
	route   *Route
	w       http.ResponseWriter
	r       *http.Request
	upgrade string
	whole   []byte        // a small body
	stream  *streamedBody // any other body
}

// streamedBody is a client's body that another goroutine reads.
type streamedBody struct {
	body    io.Reader
	begun   atomic.Bool
	ended   atomic.Bool
	failure atomic.Pointer[error] // the client's fault
	// abandoned is set before the gateway itself cuts a read short.
	abandoned atomic.Bool
}

func (b *streamedBody) Read(p []byte) (int, error) {
	if b.abandoned.Load() {
		return 0, net.ErrClosed
	}
	b.begun.Store(true)
	n, err := b.body.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	} else if err != nil && !b.abandoned.Load() {
		failure := err
		b.failure.Store(&failure)
	}
	return n, err
}

// Forward sends a request to one of the route's upstreams and writes the response. It returns when the response,
// or the protocol that the request switched to, has ended, or soon after ctx has. Any error is an [*Error].
func (route *Route) Forward(ctx context.Context, w http.ResponseWriter, r *http.Request, f *Forwarding) error {
	x := exchange{Forwarding: *f, route: route, w: w, r: r, upgrade: upgradeOf(r)}
	if r.ContentLength != 0 {
		if err := x.prepareBody(); err != nil {
			return clientError(err)
		}
	}
	var err error
	route.balancer.try(func(u *upstream) bool {
		if IsGRPC(r) || (u.url.Scheme == "h2c" && x.upgrade == "") {
			err = x.overHTTP2(ctx, u)
		} else {
			err = x.overHTTP1(ctx, u)
		}
		if err == nil || ctx.Err() != nil {
			return true
		}
		if _, unreached := errors.AsType[dialError](err); unreached {
			route.balancer.markDown(u, err)
			return x.stream != nil && x.stream.begun.Load()
		}
		_, unanswered := errors.AsType[unansweredError](err)
		return !unanswered || !x.repeatable()
	})
	if err == nil {
		return nil
	}
	x.abandonBody()
	x.closeIfBodyRemains()
	return x.explain(ctx, err)
}

// unansweredError is a connection that ended before any of a response. The upstream may have acted on the request.
type unansweredError struct{ error }

func (e unansweredError) Unwrap() error { return e.error }

func (x *exchange) prepareBody() error {
	body := x.r.Body
	if limit := int64(x.route.MaxBodyBytes); limit > 0 {
		if x.r.ContentLength > limit {
			return &http.MaxBytesError{Limit: limit}
		}
		body = http.MaxBytesReader(nil, body, limit)
	}
	if x.r.ContentLength > 0 && x.r.ContentLength <= smallBody && len(x.r.Trailer) == 0 {
		x.whole = make([]byte, x.r.ContentLength)
		_, err := io.ReadFull(body, x.whole)
		return err
	}
	x.stream = &streamedBody{body: body}
	// An upstream may answer while the body is still coming. HTTP/2 always allows that.
	_ = http.NewResponseController(x.w).EnableFullDuplex()
	return nil
}

// abandonBody ends any read of a streamed body that the upstream no longer wants.
func (x *exchange) abandonBody() {
	if x.stream != nil && !x.stream.ended.Load() {
		x.stream.abandoned.Store(true)
		_ = http.NewResponseController(x.w).SetReadDeadline(longAgo)
	}
}

// closeIfBodyRemains keeps the rest of a body, which may never be read, from being taken for another request.
func (x *exchange) closeIfBodyRemains() {
	if x.stream != nil && !x.stream.ended.Load() && x.r.ProtoMajor == 1 {
		x.w.Header().Set("Connection", "close")
	}
}

// repeatable reports whether the request may be sent again though an upstream might have seen it.
func (x *exchange) repeatable() bool {
	switch x.r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return x.stream == nil
	}
	return x.stream == nil && x.r.Header["Idempotency-Key"] != nil
}

func (x *exchange) explain(ctx context.Context, err error) *Error {
	if begun, ok := errors.AsType[*Error](err); ok {
		return begun
	}
	if x.stream != nil && x.stream.failure.Load() != nil {
		return clientError(*x.stream.failure.Load())
	}
	if ctx.Err() != nil {
		return &Error{http.StatusBadGateway, ctx.Err()}
	}
	if isTimeout(err) {
		return &Error{http.StatusGatewayTimeout, err}
	}
	return &Error{http.StatusBadGateway, err}
}

func clientError(err error) *Error {
	status := http.StatusBadRequest
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		status = http.StatusRequestEntityTooLarge
	}
	return &Error{status, fmt.Errorf("reading the request's body: %w", err)}
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}

// path is the path for the upstream, in two parts.
func (x *exchange) path(u *upstream) (base, rest string) {
	rest = x.Target.Path
	if x.route.StripPrefix {
		if rest = rest[len(x.route.prefix):]; rest == "" {
			rest = "/"
		}
	}
	return u.basePath, rest
}

func (x *exchange) host(u *upstream) string {
	if x.route.PreserveHost {
		return x.r.Host
	}
	return u.host
}

// relayInformational passes on a 1xx response such as Early Hints. The server sends 100 Continue by itself.
func (x *exchange) relayInformational(status int, header http.Header) {
	if status != http.StatusContinue && x.r.ProtoAtLeast(1, 1) {
		copyResponseHeader(x.w.Header(), header)
		x.w.WriteHeader(status)
		clear(x.w.Header())
	}
}

// relay writes an upstream's response to the client. arrived says that some of the body can be read at once.
func (x *exchange) relay(response *http.Response, arrived bool) error {
	header := x.w.Header()
	copyResponseHeader(header, response.Header)
	if header["Content-Type"] == nil {
		header["Content-Type"] = nil // or the server would guess one
	}
	for name := range response.Trailer {
		header.Add("Trailer", name)
	}
	if len(response.Trailer) > 0 && x.r.ProtoMajor == 1 {
		delete(header, "Content-Length") // HTTP/1.1 has trailers only after chunks
	}
	x.closeIfBodyRemains()
	x.w.WriteHeader(response.StatusCode)
	if response.Body == http.NoBody {
		return nil
	}

	flush := http.NewResponseController(x.w).Flush
	if response.ContentLength < 0 && !arrived {
		if err := flush(); err != nil {
			return &Error{Cause: err}
		}
	}
	if err := pump(x.w, response.Body, flush); err != nil {
		return &Error{Cause: err}
	}
	if len(response.Trailer) > 0 && response.ContentLength != 0 {
		// Until it is flushed, the server might still send a short response with a length and no trailers.
		_ = flush()
	}
	for name, values := range response.Trailer {
		delete(header, name)
		header[http.TrailerPrefix+name] = values
	}
	return nil
}

// eachTrailer gives the client's trailers that the upstream may see. They have values once the body is read.
func (x *exchange) eachTrailer(emit func(name string, values []string)) {
	for name, values := range x.r.Trailer {
		if !isWithheld(name) && name != "Cookie" && name != "Authorization" && !strings.ContainsAny(name, " \t") {
			emit(name, values)
		}
	}
}
