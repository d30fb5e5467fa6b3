package flow

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

var client, server = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.1")

// segments reads packets written as "> FLAGS SEQ ACK PAYLOAD", with "<" for the server's.
func segments(script string) (packets []Packet) {
	for i, line := range strings.Split(script, ";") {
		p := Packet{Time: Time(i) * Time(time.Millisecond), Endpoints: Endpoints{client, server, 40000, 443, TCP}, Window: 1000}
		var direction, flags string
		_, _ = fmt.Sscan(line, &direction, &flags, &p.Seq, &p.Ack, &p.Payload)
		if direction == "<" {
			p.Endpoints = p.Reverse()
		}
		for _, letter := range flags {
			p.Flags |= 1 << strings.IndexRune("FSRPAU", letter)
		}
		packets = append(packets, p)
	}
	return packets
}

func run(packets []Packet) (ended []Flow) {
	table := NewTable(Options{Ended: func(f *Flow) { ended = append(ended, *f) }})
	for i := range packets {
		table.Add(&packets[i])
	}
	table.Flush()
	return ended
}

const handshake = "> S 100; < SA 500 101; > A 101 501;"

func TestConnections(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"unanswered, retried":  {"> S 100; > S 100", "S0 S 0 0 false"},
		"refused":              {"> S 100; < RA 0 101", "REJ Sr 0 0 false"},
		"half-open scan":       {"> S 100; < SA 500 101; > R 101", "RSTO ShR 0 0 false"},
		"given up":             {"> S 100; > R 101", "RSTOS0 SR 0 0 false"},
		"FIN scan":             {"> F 100", "SH F 0 0 false"},
		"ACK scan":             {"> A 100 7; < R 7", "RSTRH Ar 0 0 false"},
		"whole":                {handshake + "> A 101 501 10; < A 501 111 20; > FA 111 521; < FA 521 112; > A 112 522", "SF ShADdFf 10 20 true"},
		"closed by client":     {handshake + "> FA 101 501", "S2 ShAF 0 0 true"},
		"closed by server":     {handshake + "< FA 501 101", "S3 ShAf 0 0 true"},
		"reset by server":      {handshake + "< R 501", "RSTR ShAr 0 0 true"},
		"retransmission":       {handshake + "> A 101 501 10; > A 101 501 10", "S1 ShADT 10 0 true"},
		"missed by capture":    {handshake + "> A 101 9501", "S1 ShA 0 9000 true"},
		"numbers wrap":         {"> S 4294967290; < SA 4294967295 4294967291; > A 4294967291 0 10; > A 5 0 10", "S1 ShD 20 0 true"},
		"server seen first":    {"< A 500 100 5; > A 100 505", "OTH ^dA 0 5 false"},
		"guessed ACK":          {"> S 100; < SA 500 101; > A 101 502; > A 101 500; > A 101 503", "S1 ShA 0 0 false"},
		"ACK with no SYN-ACK":  {"> S 100; > A 101 1", "S0 SA 0 0 false"},
		"forged into a real":   {handshake + "> S 90000000; > R 90000000; > A 90000000 70000000 999", "S1 ShA 0 0 true"},
		"ports used again":     {handshake + "> R 101; > S 9000", "RSTO ShAR 0 0 true|S0 S 0 0 false"},
		"close missed, reused": {handshake + "> S 9000; < SA 77 9001; > A 9001 78", "S1 ShA 0 0 true|S1 ShA 0 0 true"},
	} {
		var got []string
		for _, f := range run(segments(c.script)) {
			got = append(got, fmt.Sprint(f.State, " ", f.History(), " ", f.Orig.Bytes, f.Resp.Bytes, f.Completed))
			if f.Src != client {
				t.Errorf("%s: the originator is %v", name, f.Src)
			}
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBlindPacketsNeverCompleteAHandshake(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		packets := segments("> S 100; < SA 3000000000 101")
		for range 20 {
			p := packets[0]
			p.Flags, p.Seq, p.Ack, p.Payload = Flags(random.UintN(64)), 100+random.Uint32N(3), random.Uint32(), random.Uint32N(2000)
			packets = append(packets, p)
		}
		if slices.ContainsFunc(run(packets), func(f Flow) bool { return f.Completed }) {
			t.Fatalf("completed by %v", packets)
		}
	}
}

func TestDatagrams(t *testing.T) {
	probe := Endpoints{client, server, 40000, 9, UDP}
	flows := run([]Packet{
		{Endpoints: probe, Payload: 5},
		{Endpoints: Endpoints{server, client, 3, 3, ICMP}, Quoted: probe},
		{Endpoints: Endpoints{client, server, 8, 0, ICMP}, Payload: 56},
		{Endpoints: Endpoints{server, client, 0, 0, ICMP}, Payload: 56},
	})
	var got []string
	for _, f := range flows {
		got = append(got, fmt.Sprint(f.Service(), f.State, f.Flag(), f.Resp.Bytes, f.Unreachable, f.IsICMPError()))
	}
	if want := []string{"private S0 SF 0 true false", "urp_i OTH SF 0 false true", "eco_i OTH SF 56 false false"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTimeouts(t *testing.T) {
	for script, limit := range map[string]time.Duration{
		"> S 100":               5 * time.Second,
		handshake + "> R 101":   5 * time.Second,
		"> S 100; < SA 500 101": time.Minute,
		handshake + "> A 101":   5 * time.Minute,
	} {
		table := NewTable(Options{})
		for _, p := range segments(script) {
			table.Add(&p)
		}
		due := table.Now().Add(limit)
		table.Advance(due - 1)
		before := table.Stats().Open
		table.Advance(due)
		if after := table.Stats().Open; before != 1 || after != 0 {
			t.Errorf("%q: %d open just before %v, and %d then", script, before, limit, after)
		}
	}
}

func TestOneWildTimestampDoesNotStopTheClock(t *testing.T) {
	table := NewTable(Options{})
	table.Advance(Time(1000 * time.Hour))
	table.Add(&segments("> S 100")[0])
	table.Advance(Time(6 * time.Second))
	if open := table.Stats().Open; open != 0 {
		t.Errorf("%d flows still open", open)
	}
}

func TestAMillionForgedSourcesSpareARealConnection(t *testing.T) {
	table := NewTable(Options{Capacity: 1000, Ended: func(f *Flow) {
		if f.Completed {
			t.Fatal("the real connection was evicted")
		}
	}})
	for _, p := range segments(handshake + "> A 101 501") {
		table.Add(&p)
	}
	forged, n := segments("> S 1")[0], 0
	flood := func() {
		for range 500_000 {
			n++
			forged.Src = netip.AddrFrom4([4]byte{10, byte(n >> 16), byte(n >> 8), byte(n)})
			table.Add(&forged)
		}
	}
	if allocations := testing.AllocsPerRun(1, flood); allocations != 0 {
		t.Errorf("a full table allocated %v times", allocations)
	}
	if got, want := table.Stats(), (Stats{Flows: 1_000_001, Evicted: 999_001, Open: 1000}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSource(t *testing.T) {
	for addr, want := range map[string]string{"::ffff:192.0.2.1": "192.0.2.1/32", "2001:db8::1:2": "2001:db8::/64", "fe80::1%eth0": "fe80::/64"} {
		if got := Source(netip.MustParseAddr(addr)).String(); got != want {
			t.Errorf("%s: got %s, want %s", addr, got, want)
		}
	}
}
