package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

func TestAHangUpOnAReusedConnectionReachesTheService(t *testing.T) {
	t.Parallel()
	var waiting atomic.Bool
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/wait" {
			waiting.Store(true)
			<-r.Context().Done()
			waiting.Store(false)
		}
	}))
	t.Cleanup(silent.Close)
	r := start(t, plain+route("app", silent.URL, `response_timeout = "1h"`))
	headers := " HTTP/1.1\r\nHost: app.test\r\n" + r.bearer() + "\r\n\r\n"

	conn := dial(t, r.Addr("main").String(), "")
	fmt.Fprint(conn, "GET /", headers)
	responseOn(conn).expect(t, http.StatusOK, "")
	fmt.Fprint(conn, "GET /wait", headers)
	eventually(t, "the request arrives", waiting.Load)
	conn.Close()
	eventually(t, "the request is cancelled", func() bool { return !waiting.Load() })
}

func TestIdleVisitorsOfAPublicPathTakeNoAnonymousPlace(t *testing.T) {
	t.Parallel()
	const request = "GET /public/ HTTP/1.1\r\nHost: app.test\r\n\r\n"
	r := start(t, plain+route("app", service(t), "")+"limits { max_anonymous_connections = 16 }")
	visitors := make([]net.Conn, 24)
	for i := range visitors {
		visitors[i] = dial(t, r.Addr("main").String(), "")
		must(io.WriteString(visitors[i], request))
		responseOn(visitors[i]).expect(t, http.StatusOK, "")
	}
	for _, conn := range visitors {
		must(io.WriteString(conn, request))
		responseOn(conn).expect(t, http.StatusOK, "")
	}
}

// fetchInFrames gets a path over HTTP/2 on a connection of its own, which stays open.
func fetchInFrames(t *testing.T, address, path string) (body string, largestFrame int) {
	conn := dial(t, address, "")
	must(io.WriteString(conn, http2.ClientPreface))
	var head bytes.Buffer
	encoder := hpack.NewEncoder(&head)
	for name, value := range map[string]string{":method": "GET", ":scheme": "http", ":authority": "app.test", ":path": path} {
		check(encoder.WriteField(hpack.HeaderField{Name: name, Value: value}))
	}
	framer := http2.NewFramer(conn, conn)
	check(framer.WriteSettings())
	check(framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: head.Bytes(), EndHeaders: true, EndStream: true}))
	for {
		if frame, ok := must(framer.ReadFrame()).(*http2.DataFrame); ok {
			body, largestFrame = body+string(frame.Data()), max(largestFrame, len(frame.Data()))
			if frame.StreamEnded() {
				return body, largestFrame
			}
		}
	}
}

func TestAPageGoesInSmallFramesAmongManyVisitors(t *testing.T) {
	t.Parallel()
	page := strings.Repeat("0123456789", 5_000)
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	t.Cleanup(pages.Close)
	r := start(t, plain+route("app", pages.URL, "")+"limits { max_anonymous_connections = 16 }")
	var largest []int
	for range 10 {
		body, frame := fetchInFrames(t, r.Addr("main").String(), "/public/")
		if body != page {
			t.Fatalf("the page came changed, in %d bytes", len(body))
		}
		largest = append(largest, frame)
	}
	if largest[0] < 2<<10 || largest[9] >= 2<<10 {
		t.Errorf("each visitor's largest frame: %v", largest)
	}
}
