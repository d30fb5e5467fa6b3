package client

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestAReplyThatIsCutOffIsNotBlamedOnTheAddress(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "2")
		if requests.Add(1) < 3 {
			_, _ = io.WriteString(w, "{")
		} else {
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer server.Close()
	c := Client{HTTP: server.Client(), Origin: server.URL}
	if _, err := c.Account(t.Context()); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the error is %v", err)
	}
	if _, err := c.challenge(t.Context()); err != nil {
		t.Errorf("the challenge was not asked for again: %v", err)
	}
}
