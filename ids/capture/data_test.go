package capture

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

func readFlows(t *testing.T, options Options, paths ...string) ([]flow.Flow, *Reader) {
	t.Helper()
	r, err := Open(paths, options)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var flows []flow.Flow
	table := flow.NewTable(flow.Options{Ended: func(f *flow.Flow) { flows = append(flows, *f) }})
	for p := new(flow.Packet); r.Next(p); {
		table.Add(p)
	}
	table.Flush()
	return flows, r
}

func readTable(t *testing.T, path string) (rows [][]string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	return rows[1:]
}

func TestRealCapturesGiveTsharksCounts(t *testing.T) {
	for _, row := range readTable(t, testenv.Data(t, "captures", "manifest.tsv")) {
		if strings.HasSuffix(row[0], ".tsv") {
			continue
		}
		flows, r := readFlows(t, Options{}, testenv.Data(t, "captures", row[0]))
		if r.Err() != nil || len(flows) == 0 {
			t.Errorf("%s: %d flows, error %v", row[0], len(flows), r.Err())
		}
		// tshark counts this file's three custom blocks as packets.
		if got := strconv.FormatUint(r.Stats.Frames, 10); got != row[7] && !strings.HasSuffix(row[0], "test202.pcapng") {
			t.Errorf("%s: %s frames, want %s", row[0], got, row[7])
		}
		if skipped := r.Stats.Skipped; skipped[Cut]+skipped[Malformed]+skipped[TooDeep] > 0 {
			t.Errorf("%s: skipped %v", row[0], skipped)
		}
		conversations := map[flow.Endpoints]bool{}
		for _, f := range flows {
			if f.Protocol == flow.TCP && !conversations[f.Reverse()] {
				conversations[f.Endpoints] = true
			}
		}
		if got := strconv.Itoa(len(conversations)); got != row[8] {
			t.Errorf("%s: %s TCP conversations, want %s", row[0], got, row[8])
		}
	}
}
