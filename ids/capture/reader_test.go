package capture

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

const wholeConversation = "40000>443 SF ShDTdFf 300 1200 6s;"

func describe(flows []flow.Flow) (text string) {
	for _, f := range flows {
		text += fmt.Sprintf("%d>%d %v %s %d %d %v;", f.SrcPort, f.DstPort, f.State, f.History(), f.Orig.Bytes, f.Resp.Bytes, f.Duration())
	}
	return text
}

func zipped(plain []byte) []byte {
	var file bytes.Buffer
	w, _ := gzip.NewWriterLevel(&file, gzip.HuffmanOnly)
	_, _ = w.Write(plain)
	_ = w.Close()
	return file.Bytes()
}

func save(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryWrappingGivesTheSameFlow(t *testing.T) {
	for _, ends := range [][2]netip.Addr{{client, server}, {netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8:1::1")}} {
		for name, w := range wrappings {
			packets := conversation(ends[0], ends[1])
			for _, snap := range []int{MaxFrame, len(w.wrap(packets[0])) - len(packets[0]) + 82} { // 96 on Ethernet
				cut := frames(name, snap, packets)
				for format, file := range map[string][]byte{"pcap": pcapFile(cut), "pcapng": pcapngFile(cut), "gzip": zipped(pcapngFile(cut))} {
					flows, r := readFlows(t, Options{Stdin: iotest.HalfReader(bytes.NewReader(file))}, "-")
					if got := describe(flows); got != wholeConversation || flows[0].Src != ends[0] || r.Err() != nil {
						t.Errorf("%v in %s, snap %d, %s: %s, %v", ends[0], name, snap, format, got, r.Err())
					}
				}
			}
		}
	}
}

func TestLinkTypesMixInOneFile(t *testing.T) {
	packets := conversation(client, server)
	file := pcapngFile(append(frames("SLL2", MaxFrame, packets)[:3], frames("Ethernet", MaxFrame, packets)[3:]...))
	if flows, r := readFlows(t, Options{Stdin: bytes.NewReader(file)}, "-"); describe(flows) != wholeConversation || len(r.Links) != 2 {
		t.Errorf("got %s on links %v", describe(flows), r.Links)
	}
}

func TestFilesMergeByTime(t *testing.T) {
	all, dir := frames("Ethernet", MaxFrame, conversation(client, server)), t.TempDir()
	last := save(t, dir, "a.pcap", pcapngFile(all[4:]))
	even := save(t, dir, "b.gz", zipped(pcapFile([]Frame{all[0], all[2]})))
	odd := save(t, dir, "c", pcapFile([]Frame{all[1], all[3]}))
	save(t, dir, "notes.txt", []byte("taken on Monday"))
	for _, paths := range [][]string{{last, even, odd}, {odd, last, even}, {dir}, {odd, dir, odd}} {
		flows, r := readFlows(t, Options{}, paths...)
		if describe(flows) != wholeConversation || r.Stats.Frames != 7 || r.Err() != nil {
			t.Errorf("%v: %s from %d frames, %v", paths, describe(flows), r.Stats.Frames, r.Err())
		}
	}
}

func patched(file []byte, at int, value uint32) []byte {
	file = slices.Clone(file)
	le.PutUint32(file[at:], value)
	return file
}

func oddFiles() map[string]struct {
	content []byte
	frames  uint64
	problem string
} {
	all := frames("Ethernet", MaxFrame, conversation(server, client))
	old, ng := pcapFile(all), pcapngFile(all)
	second := 24 + 16 + len(all[0].Data)
	return map[string]struct {
		content []byte
		frames  uint64
		problem string
	}{
		"no packets":          {old[:24], 0, ""},
		"snap length 0":       {patched(old, 16, 0), 7, ""},
		"snap length 4 GiB":   {patched(old, 16, 1<<32-1), 7, ""},
		"interface of 4 GiB":  {patched(ng, 28+12, 1<<32-1), 7, ""},
		"sent length 0":       {patched(old, second+12, 0), 7, ""},
		"long comment":        {slices.Concat(block(blockSection, zeros(9000), 0x1a2b3c4d, 1, 0, 0, 9000<<16|1), ng[28:]), 7, ""},
		"empty":               {nil, 0, "is empty"},
		"text":                {[]byte("hello, world"), 0, "not a pcap"},
		"cut header":          {old[:10], 0, "cut short"},
		"cut in a packet":     {old[:len(old)-5], 6, "after 6 packets: the file is cut short"},
		"cut after a header":  {old[:second+16], 1, "cut short"},
		"cut pcapng":          {ng[:len(ng)-20], 6, "cut short"},
		"cut gzip":            {zipped(old)[:len(zipped(old))-4], 7, "cut short"},
		"zeros at the end":    {append(slices.Clone(old), zeros(4096)...), 7, "no length"},
		"packet of 4 GiB":     {patched(old, second+8, 1<<32-1), 1, "limit"},
		"block of 4 GiB":      {slices.Concat(ng, patched(block(blockPacket, nil, 0, 0, 0, 0, 0), 4, 1<<32-4)), 7, "block claims"},
		"packet past a block": {slices.Concat(ng, block(blockPacket, nil, 0, 0, 0, 1<<31, 1<<31)), 7, "longer than its block"},
		"resolution 64":       {slices.Concat(ng, block(blockInterface, nil, 1, 0, 1<<16|9, 64)), 7, "resolution"},
		"unknown link":        {patched(old, 20, 127), 7, "link type 127 (802.11 with radiotap header) is not supported"},
	}
}

func TestADamagedFileIsNamedAndTheRestIsRead(t *testing.T) {
	dir := t.TempDir()
	good := save(t, dir, "good.pcap", pcapFile(frames("raw", MaxFrame, conversation(client, server))))
	for name, c := range oddFiles() {
		odd := save(t, dir, "odd.pcap", c.content)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		flows, r := readFlows(t, Options{}, odd, good)
		runtime.ReadMemStats(&after)
		problem := fmt.Sprint(r.Err())
		if c.problem == "" && r.Err() != nil || c.problem != "" && (!strings.HasPrefix(problem, odd+": ") || !strings.Contains(problem, c.problem)) {
			t.Errorf("%s: got %q, want %q", name, problem, c.problem)
		}
		if used := after.TotalAlloc - before.TotalAlloc; r.Stats.Frames != 7+c.frames || !strings.Contains(describe(flows), wholeConversation) || used > 8<<20 {
			t.Errorf("%s: %d frames, %d bytes allocated, flows %s", name, r.Stats.Frames, used, describe(flows))
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range oddFiles() {
		f.Add(c.content)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		r, err := Open([]string{"-"}, Options{Stdin: bytes.NewReader(file)})
		if err != nil {
			return
		}
		defer r.Close()
		table := flow.NewTable(flow.Options{Capacity: 4})
		for p := new(flow.Packet); r.Next(p); {
			if f, _ := table.Add(p); !f.Src.IsValid() || !f.Dst.IsValid() {
				t.Fatalf("a flow without addresses: %+v", f)
			}
		}
	})
}
