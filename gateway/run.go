package gateway

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/sallyport-gateway/sallyport/internal/config"
)

// Run serves the config file at path as a daemon would, until ctx ends.
// Each value from hangUp makes it read the file again and reopen its logs.
func Run(ctx context.Context, path string, hangUp <-chan os.Signal) error {
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	log := &daemonLog{path: cfg.Log.File}
	log.Logger = hclog.New(&hclog.LoggerOptions{Level: cfg.Log.Level, JSONFormat: cfg.Log.JSON, Output: io.Discard})
	if err := log.reopen(); err != nil {
		return err
	}
	defer func() { closeLog(log.file) }()
	g, err := New(cfg, log.Logger)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go paceCollector(ctx)
	served := g.start(ctx)
	notifySystemd("READY=1")

	for {
		select {
		case err := <-served:
			return err
		case <-hangUp:
		}
		g.warn(log.reopen())
		next, err := config.Load(path)
		if err == nil {
			err = g.Reload(next)
		}
		if err == nil {
			cfg = next
			log.SetLevel(cfg.Log.Level)
			continue
		}
		log.refused(err)
		g.warn(g.Reload(cfg)) // logrotate still needs the logs reopened
	}
}

type daemonLog struct {
	hclog.Logger
	path string
	file *os.File // nil for standard error
}

func (l *daemonLog) reopen() error {
	file, err := openLog(l.path)
	if err != nil {
		return err
	}
	defer closeLog(l.file)
	l.file = file
	return l.Logger.(hclog.OutputResettable).ResetOutput(&hclog.LoggerOptions{Output: cmp.Or(file, os.Stderr)})
}

func (l *daemonLog) refused(err error) {
	const message = "the config was not reloaded, and the old one goes on serving"
	problems, ok := errors.AsType[config.Problems](err)
	if !ok {
		l.Error(message, "error", err)
	}
	for _, problem := range problems {
		l.Error(message, "error", problem.String())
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
