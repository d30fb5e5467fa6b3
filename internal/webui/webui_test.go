package webui

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func request(method, target, etag string) *httptest.ResponseRecorder {
	files := Files{Dir: "pages", FS: fstest.MapFS{
		"pages/index.html": {Data: []byte("page")}, "pages/notes.txt": {Data: []byte("notes")}, "outside.js": {Data: []byte("outside")},
	}}
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, target, nil)
	r.Header.Set("If-None-Match", etag)
	files.ServeHTTP(w, r)
	return w
}

func TestServesOnlyItsOwnAndTheSharedFiles(t *testing.T) {
	for target, want := range map[string]int{
		"/index.html": 200, "/webui/style.css": 200, "/webui/dom.js": 200,
		"/": 404, "/notes.txt": 404, "/../outside.js": 404, "/webui/../../outside.js": 404, "/missing.js": 404,
	} {
		w := request(http.MethodGet, target, "")
		if w.Code != want {
			t.Errorf("%s: status %d, want %d", target, w.Code, want)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: policy %q", target, policy)
		}
	}
	if w := request(http.MethodPost, "/index.html", ""); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", w.Code)
	}
}

func TestUnchangedFileIsNotSentAgain(t *testing.T) {
	etag := request(http.MethodGet, "/index.html", "").Header().Get("ETag")
	if same, other := request(http.MethodGet, "/index.html", etag), request(http.MethodGet, "/webui/dom.js", etag); same.Code != 304 || other.Code != 200 {
		t.Errorf("statuses %d and %d, want 304 and 200", same.Code, other.Code)
	}
}

func TestProblemKeepsTextAsText(t *testing.T) {
	const text = `"><b>`
	w := httptest.NewRecorder()
	Problem{Status: http.StatusGone, Title: text, Message: text, LogID: text, LinkText: text, LinkURL: text}.Serve(w)
	if page := w.Body.String(); w.Code != http.StatusGone || strings.Count(page, "&#34;&gt;&lt;b&gt;") != 6 || strings.Contains(page, "<b>") {
		t.Errorf("status %d, page %s", w.Code, page)
	}
}
