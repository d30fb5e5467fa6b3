package inflight

import (
	"bufio"
	"cmp"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/proxy"
	"github.com/sallyport-gateway/sallyport/gateway/session"
)

// unreadBodyGrace is how long the server may spend discarding a body that nobody wanted, to keep the connection.
const unreadBodyGrace = 5 * time.Second

// net/http holds back this much of a body, over HTTP/1.1 and on an HTTP/2 stream. It may split a longer write into several.
const (
	bufferedBytes       = 2 << 10
	streamBufferedBytes = 4 << 10
)

// shortUpload is a body that has likely been sent whole by the time that it is refused.
const shortUpload = 32 << 10

// resetDelay lets an HTTP/2 client read a refusal before the server resets its unfinished upload.
// curl 7.88 drops a response that comes together with the reset.
const resetDelay = 250 * time.Millisecond

// Response is a tracked request's ResponseWriter. It notes what was written, and lets a sweep see a stalled write.
type Response struct {
	http.ResponseWriter
	Status   int       // 0 until the header is written
	HeaderAt time.Time // when that was
	Written  int64
	// FromUpstream says that what is written now is an upstream's, which may not set the gateway's cookies.
	FromUpstream bool
	// Editor, if set, sees the final header just before it is sent.
	Editor interface{ EditHeader(http.Header) }

	entry   *Entry
	request *http.Request
	body    *watchedBody // nil without a body
	sized   bool         // the response has a known length
}

// Watch returns what the handler must use in place of w and r.
func (e *Entry) Watch(w http.ResponseWriter, r *http.Request) (Response, *http.Request) {
	response := Response{ResponseWriter: w, entry: e, request: r}
	if r.ContentLength == 0 {
		return response, r
	}
	response.body = &watchedBody{ReadCloser: r.Body, entry: e, mayPause: proxy.IsGRPC(r)}
	// net/http looks at the type of its own request's Body afterwards, so the change is made to a copy.
	copied := *r
	copied.Body = response.body
	return response, &copied
}

// WriteHeader implements http.ResponseWriter.
func (w *Response) WriteHeader(status int) {
	header := w.Header()
	final := w.Status == 0 && (status >= http.StatusOK || status == http.StatusSwitchingProtocols)
	if final && w.Editor != nil {
		w.Editor.EditHeader(header)
	}
	if w.FromUpstream {
		session.StripSetCookies(header)
	}
	if final {
		w.Status, w.HeaderAt, w.sized = status, time.Now(), header["Content-Length"] != nil
		if !w.FromUpstream {
			w.limitUnreadBody()
		}
		if w.body != nil && w.request.ProtoMajor == 1 && w.request.Context().Err() != nil {
			// After a read has timed out, net/http would start each later request on this connection cancelled.
			header.Set("Connection", "close")
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *Response) Write(data []byte) (int, error) {
	if w.entry.stream == nil || len(data) == 0 {
		return w.write(data)
	}
	return w.writeFrames(data)
}

// writeFrames writes to an HTTP/2 stream a frame at a time. Where flow control holds a stream back, only the end
// of a write shows that its client is reading.
func (w *Response) writeFrames(data []byte) (written int, err error) {
	most := w.entry.conn.ReserveFrame(w.Written + int64(len(data)))
	for frame := range slices.Chunk(data, most) {
		if most < streamBufferedBytes && w.Written > 0 {
			w.Flush() // or the buffer would join two frames; the write reports any failure
		}
		n, err := w.write(frame)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *Response) write(data []byte) (int, error) {
	w.beginWrite()
	n, err := w.writeTogether(data)
	w.entry.writingSince.Store(0)
	w.Written += int64(n)
	// A download is use of a session. An endless stream of events is not.
	if w.sized {
		w.entry.used.Store(true)
	}
	return n, err
}

// writeTogether sends data, and any head before it, in as few packets as it can.
func (w *Response) writeTogether(data []byte) (int, error) {
	if len(data) <= bufferedBytes || w.entry.stream != nil {
		return w.ResponseWriter.Write(data)
	}
	w.entry.conn.BeginBatch()
	n, err := w.ResponseWriter.Write(data)
	if err == nil {
		err = http.NewResponseController(w.ResponseWriter).Flush()
	}
	return n, cmp.Or(err, w.entry.conn.EndBatch())
}

// FlushError is for http.ResponseController.
func (w *Response) FlushError() error {
	w.beginWrite()
	defer w.entry.writingSince.Store(0)
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *Response) beginWrite() {
	if w.Status == 0 {
		w.WriteHeader(http.StatusOK)
	}
	w.entry.writingSince.Store(w.entry.registry.clock.Load())
}

// Flush implements http.Flusher.
func (w *Response) Flush() { _ = w.FlushError() }

// Unwrap is for http.ResponseController.
func (w *Response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Hijack implements http.Hijacker.
func (w *Response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if w.FromUpstream { // a tunnel watches its service instead, so that keepalives do not count
		conn = w.entry.WatchConn(conn)
	}
	return conn, buffers, nil
}

// Finish is called when the handler has written all that it will.
func (w *Response) Finish() {
	if w.Status != http.StatusSwitchingProtocols {
		w.limitUnreadBody()
	}
	if w.Status == 0 {
		w.Status = http.StatusOK
	}
	if w.Status >= http.StatusBadRequest && w.isUploadingOnStream() {
		w.Flush()
		select {
		case <-time.After(resetDelay):
		case <-w.request.Context().Done():
		}
	}
}

// isUploadingOnStream reports whether an HTTP/2 client is likely to be still sending its body.
func (w *Response) isUploadingOnStream() bool {
	long := w.request.ContentLength < 0 || w.request.ContentLength > shortUpload
	return w.entry.stream != nil && long && !w.body.ended.Load() && !w.body.mayPause
}

func (w *Response) limitUnreadBody() {
	if w.body != nil && !w.body.ended.Load() && w.request.ProtoMajor == 1 {
		_ = http.NewResponseController(w.ResponseWriter).SetReadDeadline(time.Now().Add(unreadBodyGrace))
		w.entry.conn.LingerOnClose()
	}
}
