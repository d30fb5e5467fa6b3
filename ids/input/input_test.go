package input

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids/capture"
	"github.com/sallyport-gateway/sallyport/ids/files"
)

const epoch = 1772366400

func accessLine(second int) string {
	return fmt.Sprintf("192.0.2.1 - - [01/Mar/2026:12:00:%02d +0000] \"GET /%[1]d HTTP/1.1\" 200 1\n", second)
}

func flowLine(second int, rest string) string {
	return fmt.Sprintf(`{"ts":%d,"id.orig_h":"192.0.2.2","id.orig_p":9,"id.resp_h":"198.51.100.1","id.resp_p":80,"proto":"tcp",%s}`+"\n", epoch+second, rest)
}

// httpCapture has a request at one second, and its reply at the next.
func httpCapture(second int) string {
	var file bytes.Buffer
	w := capture.NewWriter(&file, capture.LinkRaw)
	ends := [...]string{"\xc0\x00\x02\x03\xc6\x33\x64\x01\x9c\x40\x00\x50", "\xc6\x33\x64\x01\xc0\x00\x02\x03\x00\x50\x9c\x40"}
	for side, data := range []string{"GET /captured HTTP/1.1\r\n\r\n", "HTTP/1.1 204 No Content\r\n\r\n"} {
		packet := "\x45\x00\x00\x00\x00\x00\x00\x00\x40\x06\x00\x00" + ends[side] + "\x00\x00\x00\x01\x00\x00\x00\x01\x50\x18\x04\x00\x00\x00\x00\x00" + data
		_ = w.Write(&capture.Frame{Time: flow.At(time.Unix(int64(epoch+second+side), 0)), Data: []byte(packet)})
	}
	_ = w.Flush()
	return file.String()
}

func folderWith(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func load(t *testing.T, paths ...string) *Stream {
	t.Helper()
	s, err := Open(paths, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	if err := s.Load(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func spell(s *Stream) string {
	var events []string
	for e := s.Next(); e != nil; e = s.Next() {
		what := "packet"
		if e.Flow != nil {
			what = e.Flow.State.String()
		} else if e.Exchange != nil {
			what = e.Exchange.Path
		}
		events = append(events, fmt.Sprint(e.Time.UTC().Second(), " ", what))
	}
	return strings.Join(events, ", ")
}

func TestCapturesAndLogsMergeByTime(t *testing.T) {
	s := load(t, folderWith(t, map[string]string{
		"a": accessLine(9) + accessLine(1), "b": httpCapture(4), "c": accessLine(6), "notes": "Taken on Monday.", "rotated.log": "",
		"d": flowLine(3, `"conn_state":"S0"`) + flowLine(2, `"conn_state":"SF","duration":6`),
	}))
	want := "1 /1, 2 S1, 3 S0, 4 packet, 5 packet, 5 /captured, 6 /6, 8 SF, 9 /9"
	if got := spell(s); got != want || len(s.Files) != 4 || len(s.Others) != 2 || s.Err() != nil {
		t.Errorf("got %s\nfrom %q, without %q, and %v", got, s.Files, s.Others, s.Err())
	}
}

func TestEveryCompressionIsReadAndItsDamageIsNamed(t *testing.T) {
	for _, extension := range []string{"gz", "zst", "xz", "bz2"} {
		whole, err := os.ReadFile("testdata/access.log." + extension)
		if err != nil {
			t.Fatal(err)
		}
		if s := load(t, folderWith(t, map[string]string{"joined": string(whole) + string(whole)})); spell(s) != "1 /1, 1 /1" || s.Err() != nil {
			t.Errorf("%s: %+v, %v", extension, s.Logs, s.Err())
		}
		s := load(t, folderWith(t, map[string]string{"cut": string(whole[:len(whole)-2]), "good": accessLine(2)}))
		if got := spell(s); !strings.HasSuffix(got, "2 /2") || !strings.Contains(fmt.Sprint(s.Err()), "the file is cut short") {
			t.Errorf("%s, cut: %s, %v", extension, got, s.Err())
		}
	}
}

func TestALogInAFolderThatCannotBeReadIsNotPassedOver(t *testing.T) {
	_, err := Open([]string{folderWith(t, map[string]string{"a": strings.Replace(accessLine(1), "192.0.2.1", "host.example", 1)})}, Options{})
	if !strings.Contains(fmt.Sprint(err), "with no valid address") {
		t.Errorf("got %v", err)
	}
}

func TestAnEmptyLogIsAProblemOnlyIfNothingElseIsRead(t *testing.T) {
	dir := folderWith(t, map[string]string{"access.log": "", "access.log.1": accessLine(1), "eth0.pcap": ""})
	empty, rotated := filepath.Join(dir, "access.log"), filepath.Join(dir, "access.log.1")
	if s := load(t, empty, rotated); spell(s) != "1 /1" || len(s.Others) != 1 || s.Err() != nil {
		t.Errorf("passed over %q, with %v", s.Others, s.Err())
	}
	if _, err := Open([]string{empty}, Options{}); !errors.Is(err, files.ErrEmpty) {
		t.Errorf("alone, it gives %v", err)
	}
	// A capture always has a header, and a silent pipe may come from a command that failed.
	for _, path := range []string{filepath.Join(dir, "eth0.pcap"), "-"} {
		s, err := Open([]string{path, rotated}, Options{Files: files.Options{Stdin: strings.NewReader("")}})
		if err != nil {
			t.Fatal(err)
		}
		if !errors.Is(s.Err(), files.ErrEmpty) {
			t.Errorf("%s gives %v", path, s.Err())
		}
		s.Close()
	}
}

func TestFlowsFarIntoEVEAreFound(t *testing.T) {
	others := strings.Repeat(`{"event_type":"dns","padding":"`+strings.Repeat("x", 1000)+`"}`+"\n", 400)
	s := load(t, folderWith(t, map[string]string{"flows": others + flowLine(3, `"conn_state":"S0"`), "none": others}))
	if got := spell(s); got != "3 S0" || len(s.Problems()) != 1 || !strings.Contains(s.Err().Error(), "none: no line can be read") {
		t.Errorf("got %s, %v", got, s.Err())
	}
}

func TestAPlayedFlowOnlyGrowsAndEndsAsItsRecord(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	count := func() uint64 { return rng.Uint64N(1 << rng.IntN(51)) }
	for range 2000 {
		record := flow.Flow{
			Endpoints: flow.Endpoints{Src: netip.IPv6Loopback(), Protocol: flow.TCP}, Start: 1e18, Last: 1e18 + flow.Time(count()), State: flow.RSTO,
			Orig: flow.Side{Packets: 1 + count(), Bytes: count()}, Resp: flow.Side{Packets: count(), Bytes: count()}, Completed: rng.IntN(2) == 0,
		}
		var p player
		f := *p.start(new(record))
		for stages := 0; f.Ending == flow.Open; stages++ {
			next := *p.advance(p.due())
			if next.Last < f.Last || next.Orig.Packets < f.Orig.Packets || next.Orig.Bytes < f.Orig.Bytes || next.Resp.Bytes < f.Resp.Bytes || stages > maxStages {
				t.Fatalf("stage %d of %+v\ngoes from %+v\nto %+v", stages, record, f, next)
			}
			f = next
		}
		f.ID, f.Ending = 0, flow.Open
		if f != record || p.due() != never {
			t.Fatalf("got %+v\nwant %+v", f, record)
		}
	}
}

func TestTooManyOpenFlowsEndEarlyAndNoneIsLost(t *testing.T) {
	const flows = maxPlaying + 10
	s := load(t, folderWith(t, map[string]string{"a": strings.Repeat(flowLine(0, `"conn_state":"SF","duration":6`), flows)}))
	var endings []flow.Ending
	for e := s.Next(); e != nil; e = s.Next() {
		if e.Flow.Ending != flow.Open {
			endings = append(endings, e.Flow.Ending)
		}
	}
	if len(endings) != flows || slices.Index(endings, flow.TimedOut) != 10 {
		t.Errorf("%d flows ended, the first %d early", len(endings), slices.Index(endings, flow.TimedOut))
	}
}
