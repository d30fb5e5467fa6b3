package webhook

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
)

var brisk = Timing{Attempt: time.Minute, FirstPause: time.Millisecond, LongestPause: 5 * time.Millisecond, Closing: time.Minute}

type post struct {
	path, body string
	header     http.Header
}

// receive answers with the given statuses in turn, and with the last one from then on. Status 0 never answers.
func receive(t *testing.T, statuses ...int) (url string, received func() []post) {
	var mu sync.Mutex
	var posts []post
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		status := statuses[min(len(posts), len(statuses)-1)]
		posts = append(posts, post{r.URL.Path, string(body), r.Header})
		mu.Unlock()
		if status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/hook-credential", func() []post {
		mu.Lock()
		defer mu.Unlock()
		return posts
	}
}

func sendOne(timing Timing, url, secret string) (Stats, string) {
	var logged bytes.Buffer
	s := Start(timing, hclog.New(&hclog.LoggerOptions{Output: &logged}))
	s.SetTarget(url, secret)
	s.Send(Event{Type: "alert.raised", Text: "a scan"}, true)
	s.Close()
	return s.Stats(), logged.String()
}

func TestSignature(t *testing.T) {
	for secret, key := range map[string]string{"plain text": "plain text", "whsec_AAEC/w==": "\x00\x01\x02\xff", "": ""} {
		url, received := receive(t, http.StatusNoContent)
		sendOne(brisk, url, secret)
		got, want := received()[0], ""
		if key != "" {
			mac := hmac.New(sha256.New, []byte(key))
			mac.Write([]byte(got.header.Get("webhook-id") + "." + got.header.Get("webhook-timestamp") + "." + got.body))
			want = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
		}
		if signature := got.header.Get("webhook-signature"); signature != want || !strings.Contains(got.body, `"text":"a scan"`) {
			t.Errorf("with secret %q, %s is signed %q; want %q", secret, got.body, signature, want)
		}
	}
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		statuses []int
		posts    int
		want     Stats
	}{
		"passing faults": {[]int{503, 429, 408, 200}, 4, Stats{Delivered: 1}},
		"lasting fault":  {[]int{500}, Attempts, Stats{Failed: 1}},
		"refusal":        {[]int{400}, 1, Stats{Failed: 1}},
		"redirect":       {[]int{307, 200}, 1, Stats{Failed: 1}},
	} {
		url, received := receive(t, c.statuses...)
		stats, _ := sendOne(brisk, url, "secret")
		posts := received()
		if stats != c.want || len(posts) != c.posts {
			t.Errorf("%s: %+v after %d posts; want %+v after %d", name, stats, len(posts), c.want, c.posts)
		}
		for _, p := range posts {
			if p.path != "/hook-credential" || p.header.Get("webhook-id") != posts[0].header.Get("webhook-id") {
				t.Errorf("%s: a post to %s with %v", name, p.path, p.header)
			}
		}
	}
}

func TestSilentReceiverTimesOutAndItsURLIsNotLogged(t *testing.T) {
	url, _ := receive(t, 0)
	timing := brisk
	timing.Attempt = 20 * time.Millisecond
	stats, logged := sendOne(timing, url, "")
	if stats.Failed != 1 || !strings.Contains(logged, "Timeout") || strings.Contains(logged, "hook-credential") {
		t.Errorf("%+v, and the log has %q", stats, logged)
	}
}

func TestStuckReceiverBlocksNobodyAndUrgentEventsKeepTheirRoom(t *testing.T) {
	url, received := receive(t, 0)
	timing := brisk
	timing.Closing = time.Millisecond
	s := Start(timing, hclog.NewNullLogger())
	defer s.Close()
	s.SetTarget(url, "")
	s.Send(Event{}, false)
	for len(received()) == 0 {
		time.Sleep(time.Millisecond)
	}
	for _, c := range []struct {
		urgent bool
		want   Stats
	}{{false, Stats{Queued: QueueLength / 2, Dropped: QueueLength / 2}}, {true, Stats{Queued: QueueLength, Dropped: QueueLength}}} {
		for range QueueLength {
			s.Send(Event{}, c.urgent)
		}
		if got := s.Stats(); got != c.want {
			t.Errorf("urgent %v: %+v, want %+v", c.urgent, got, c.want)
		}
	}
}
