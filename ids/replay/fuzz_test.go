package replay

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/sallyport-gateway/sallyport/ids/capture"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

// FuzzReplay follows a capture through the detector into every output.
func FuzzReplay(f *testing.F) {
	const header, record = 24, 16 + 40
	f.Add(scanCapture(capture.LinkRaw, "", epoch)[:header+30*record])
	f.Fuzz(func(t *testing.T, file []byte) {
		input := piped(file)
		input.Twice = true
		r, err := Open(input)
		if err != nil {
			return
		}
		defer r.Close()
		var logs, rows, page, extracted bytes.Buffer
		s, err := r.Run(t.Context(), nil, Outputs{EVE: &logs, Conn: &logs, KDD: &rows, Report: &page, Extract: &extracted})
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(logs.Bytes()) {
			if !json.Valid(line) {
				t.Fatalf("not JSON: %s", line)
			}
		}
		if _, err := nslkdd.ReadAll(&rows); err != nil {
			t.Fatal(err)
		}
		if again := run(t, piped(extracted.Bytes()), Outputs{}); again.Packets != s.Extracted || !again.Complete() {
			t.Fatalf("%d packets were extracted, and give %+v", s.Extracted, again)
		}
		if bytes.Contains(page.Bytes(), []byte("ZgotmplZ")) {
			t.Fatal("the report has a value that its template refused")
		}
	})
}
