package listener

import (
	"context"
	"net"
	"runtime/debug"

	"github.com/hashicorp/go-hclog"
)

// An opening is what must happen on a connection before it is served, and may wait for the peer.
// It closes the connection, or gives it to serve, which waits for an Accept. Its context ends when the listener is closed.
type opening func(ctx context.Context, serve func(net.Conn))

// openingListener runs each connection's opening in a goroutine of its own, so that a silent peer delays nobody.
type openingListener struct {
	net.Listener
	log     hclog.Logger
	results chan accepted
	open    context.Context
	stop    context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

// withOpenings asks openingFor about each connection, in order. One that gets no opening is served as it is.
func withOpenings(inner net.Listener, log hclog.Logger, openingFor func(net.Conn) opening) net.Listener {
	l := &openingListener{Listener: inner, log: log, results: make(chan accepted)}
	l.open, l.stop = context.WithCancel(context.Background())
	go l.acceptAll(openingFor)
	return l
}

func (l *openingListener) Accept() (net.Conn, error) {
	select {
	case result := <-l.results:
		return result.conn, result.err
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *openingListener) Close() error {
	l.stop()
	return l.Listener.Close()
}

func (l *openingListener) acceptAll(openingFor func(net.Conn) opening) {
	for l.open.Err() == nil {
		conn, err := l.Listener.Accept()
		if err != nil {
			l.deliver(accepted{err: err})
		} else if run := openingFor(conn); run == nil {
			l.deliver(accepted{conn: conn})
		} else {
			go l.runOpening(conn, run)
		}
	}
}

// runOpening confines a panic to its connection, as net/http does.
func (l *openingListener) runOpening(conn net.Conn, run opening) {
	defer func() {
		if cause := recover(); cause != nil {
			l.log.Error("panic while opening a connection", "peer", conn.RemoteAddr().String(), "cause", cause, "stack", string(debug.Stack()))
			_ = conn.Close()
		}
	}()
	run(l.open, func(opened net.Conn) { l.deliver(accepted{conn: opened}) })
}

func (l *openingListener) deliver(result accepted) {
	select {
	case l.results <- result:
	case <-l.open.Done():
		if result.conn != nil {
			_ = result.conn.Close()
		}
	}
}
