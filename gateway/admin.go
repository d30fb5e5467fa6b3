package gateway

import (
	"fmt"
	stdlog "log"
	"net"
	"net/http"

	"golang.org/x/net/netutil"

	"github.com/sallyport-gateway/sallyport/internal/config"
)

const maxAdminConnections = 64

// adminListener answers monitors. It asks for no sign-in, and keeps answering while the gateway drains.
type adminListener struct {
	listener net.Listener
	server   *http.Server
}

func (g *Gateway) openAdmin(cfg *config.Config) error {
	if cfg.Admin.Address == "" {
		return nil
	}
	bound, err := net.Listen("tcp", cfg.Admin.Address)
	if err != nil && cfg.Admin.DefaultAddress {
		g.log.Warn("going on without the admin listener; choose another admin.address", "error", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("the admin listener: %w", err)
	}
	paths := http.NewServeMux()
	paths.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { g.serveHealth(w, false) })
	paths.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { g.serveHealth(w, true) })
	limits := cfg.Limits
	g.admin = &adminListener{netutil.LimitListener(bound, maxAdminConnections), &http.Server{
		Handler: paths, ErrorLog: stdlog.New(serverLog{g.log}, "", 0), MaxHeaderBytes: limits.MaxHeaderBytes,
		ReadTimeout: limits.HeaderTimeout, WriteTimeout: limits.StallTimeout, IdleTimeout: limits.IdleTimeout,
	}}
	return nil
}

// AdminAddr is the admin listener's address, or nil if there is none.
func (g *Gateway) AdminAddr() net.Addr {
	if g.admin == nil {
		return nil
	}
	return g.admin.listener.Addr()
}

func (g *Gateway) serveAdmin() {
	if a := g.admin; a != nil {
		g.log.Info("listening", "listener", "admin", "address", a.listener.Addr().String())
		go a.server.Serve(a.listener) //nolint:errcheck // it ends when it is closed
	}
}

func (a *adminListener) close() {
	if a != nil {
		_ = a.server.Close()
		_ = a.listener.Close()
	}
}
