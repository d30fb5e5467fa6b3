package listener

import (
	"context"
	"net"
)

// An opening is what must happen on a connection before it is served, and may wait for the peer.
// It returns the connection to serve, or nil if it has closed it. Its context ends when the listener is closed.
type opening func(context.Context) net.Conn

// openingListener runs each connection's opening in a goroutine of its own, so that a silent peer delays nobody.
type openingListener struct {
	net.Listener
	results chan accepted
	open    context.Context
	stop    context.CancelFunc
}

type accepted struct {
	conn net.Conn
	err  error
}

// withOpenings asks openingFor about each connection, in order. One that gets no opening is served as it is.
func withOpenings(inner net.Listener, openingFor func(net.Conn) opening) net.Listener {
	l := &openingListener{Listener: inner, results: make(chan accepted)}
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
			go func() {
				if opened := run(l.open); opened != nil {
					l.deliver(accepted{conn: opened})
				}
			}()
		}
	}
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
