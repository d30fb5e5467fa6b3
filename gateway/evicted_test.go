package gateway

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/listener"
)

// pipeListener makes up a connection whenever it is asked for one.
type pipeListener struct{ net.Listener }

func (pipeListener) Accept() (net.Conn, error) {
	near, _ := net.Pipe()
	return near, nil
}

// A handler that only returned would have net/http answer 200, which to forward-auth means "allow".
func TestARequestOnAnEvictedConnectionIsBrokenOff(t *testing.T) {
	nobody := func(netip.Addr) bool { return false }
	accepted := listener.NewTracker(listener.Limits{Connections: 1, Anonymous: 1}, nobody, nobody, time.Now()).Listener(pipeListener{})
	evicted, _ := accepted.Accept()
	_, _ = accepted.Accept()

	g, s := new(Gateway), new(socket)
	g.current.Store(&state{cfg: new(config.Config)})
	s.endpoint.Store(&endpoint{Listener: new(config.Listener)})
	r := httptest.NewRequestWithContext(s.connContext(t.Context(), evicted), http.MethodPost, "/", nil)
	defer func() {
		if cause := recover(); cause != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so
			t.Errorf("the handler ended with %v", cause)
		}
	}()
	g.handle(httptest.NewRecorder(), r)
}
