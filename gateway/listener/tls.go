package listener

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
)

// WithTLS adds TLS to each connection for which settings returns a config.
//
// Accept returns a connection after its handshake, even a failed one, which net/http then reports as if it were its own.
// A handshake doubles a goroutine's stack, which the one that serves HTTP/2 would keep as long as the connection.
func WithTLS(inner net.Listener, settings func() *tls.Config, timeout time.Duration, log hclog.Logger) net.Listener {
	return withOpenings(inner, log, func(conn net.Conn) opening {
		config := settings()
		if config == nil {
			return nil
		}
		return func(ctx context.Context, serve func(net.Conn)) {
			secured := tls.Server(conn, config)
			_ = conn.SetDeadline(time.Now().Add(timeout))
			_ = secured.HandshakeContext(ctx)
			_ = conn.SetDeadline(time.Time{})
			if tracked, ok := conn.(*Conn); ok {
				tracked.endTurn() // a handshake can fail without a write
			}
			serve(secured)
		}
	})
}
