package gateway

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAConnectionWhoseReadTimedOutIsNotKept(t *testing.T) {
	for timedOut, want := range map[bool]string{false: "", true: "close"} {
		ctx, cancel := context.WithCancel(t.Context())
		if timedOut {
			cancel() // as net/http does, for the whole connection
		}
		w := httptest.NewRecorder()
		q := &request{ResponseWriter: w, r: httptest.NewRequestWithContext(ctx, http.MethodPost, "/", nil), body: new(watchedBody)}
		q.WriteHeader(http.StatusTooManyRequests)
		if cancel(); w.Header().Get("Connection") != want {
			t.Errorf("after a timeout (%v), the headers are %v", timedOut, w.Header())
		}
	}
}
