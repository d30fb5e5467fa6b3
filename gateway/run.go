package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"

	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/logs"
)

// Run serves the config file at path as a daemon would, until ctx ends.
// Each value from hangUp makes it read the file again and reopen its logs.
func Run(ctx context.Context, path string, hangUp <-chan os.Signal) error {
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	// Otherwise a write to standard output ends the process once its reader has gone.
	signal.Ignore(syscall.SIGPIPE)
	var output logs.Log
	if err := openMainLog(&output, cfg.Log.File); err != nil {
		return err
	}
	defer output.Use(nil)
	log := hclog.New(&hclog.LoggerOptions{Level: cfg.Log.Level, JSONFormat: cfg.Log.JSON, Output: &output})
	g, err := New(cfg, log)
	if err != nil {
		return err
	}
	g.mainLog = &output
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go paceCollector(ctx, g.conns, g.guard.RingGrowth)
	served := g.start(ctx)
	notifySystemd("READY=1")
	go releaseAtRest(ctx)

	for {
		select {
		case err := <-served:
			return err
		case <-hangUp:
		}
		g.warn(openMainLog(&output, cfg.Log.File))
		next, err := config.Load(path)
		if err == nil {
			err = g.Reload(next)
		}
		if err == nil {
			cfg = next
			log.Info("reloaded", "routes", len(cfg.Routes))
			log.SetLevel(cfg.Log.Level)
			continue
		}
		logRefusedReload(log, err)
		g.warn(g.Reload(cfg)) // logrotate still needs the logs reopened
	}
}

// openMainLog moves the gateway's own log to path, or to standard error if that is empty.
func openMainLog(log *logs.Log, path string) error {
	output, err := logs.Open(path)
	if err != nil {
		return fmt.Errorf("log.file: %w", err)
	}
	log.Use(cmp.Or(output, logs.Stderr()))
	return nil
}

func logRefusedReload(log hclog.Logger, err error) {
	const message = "the config was not reloaded, and the old one goes on serving"
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		log.Error(message, "error", err)
	}
	for _, problem := range problems {
		log.Error(message, "error", problem.String())
	}
}

// notifySystemd does nothing unless a unit of Type=notify started the process.
func notifySystemd(state string) {
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		if conn, err := net.Dial("unixgram", socket); err == nil {
			_, _ = io.WriteString(conn, state)
			_ = conn.Close()
		}
	}
}
