package proxy

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

// halfOpenGrace is how long a client may go on sending after the upstream has finished.
const halfOpenGrace = 5 * time.Second

// switchProtocols joins the client to an upstream that has answered 101, until both are done or ctx is.
func (x *exchange) switchProtocols(ctx context.Context, upstream *upstreamConn, response *http.Response) error {
	agreed := response.Header.Get("Upgrade")
	if x.upgrade == "" || !strings.EqualFold(agreed, x.upgrade) {
		return fmt.Errorf("the upstream switched to %q, which the client did not ask for", agreed)
	}
	header := x.w.Header()
	copyResponseHeader(header, response.Header)
	header.Set("Connection", "Upgrade")
	header.Set("Upgrade", agreed)
	x.w.WriteHeader(http.StatusSwitchingProtocols)
	client, buffers, err := http.NewResponseController(x.w).Hijack()
	if err != nil {
		return &Error{Cause: err}
	}
	defer client.Close()
	closeBoth := func() {
		upstream.close()
		_ = client.Close()
	}
	defer context.AfterFunc(ctx, closeBoth)()
	_ = client.SetDeadline(time.Time{})

	fromClient, fromUpstream := leftIn(buffers.Reader), leftIn(upstream.reader)
	upstream.reader, upstream.out = nil, nil // thousands of these may sit idle
	done := make(chan struct{})
	go func() {
		defer close(done)
		if !carry(client, upstream.Conn, fromUpstream) {
			closeBoth()
		}
		_ = client.SetReadDeadline(time.Now().Add(halfOpenGrace))
	}()
	if !carry(upstream.Conn, client, fromClient) {
		closeBoth()
	}
	<-done
	return nil
}

func leftIn(reader *bufio.Reader) []byte {
	left, _ := reader.Peek(reader.Buffered())
	return append([]byte(nil), left...)
}

// carry copies one direction, and reports whether it ended in good order with the other direction still usable.
func carry(to, from net.Conn, first []byte) bool {
	if len(first) > 0 {
		if _, err := to.Write(first); err != nil {
			return false
		}
	}
	if err := pump(to, from, nil); err != nil {
		return false
	}
	half, ok := to.(interface{ CloseWrite() error })
	return ok && half.CloseWrite() == nil
}
