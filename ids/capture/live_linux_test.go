package capture

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

func TestLoopbackShowsEachPacketOnceAndOnlyOurPort(t *testing.T) {
	testenv.Root(t)
	for _, host := range []string{"127.0.0.1:0", "[::1]:0"} {
		ours, other := serveBytes(t, host), serveBytes(t, host)
		live, err := Listen(LiveOptions{Interfaces: []string{"lo"}, LoopbackPorts: []uint16{uint16(ours.Port)}})
		if err != nil {
			t.Fatal(err)
		}
		giveUp := time.AfterFunc(20*time.Second, func() { _ = live.Close() })
		fetchBytes(t, other)
		fetchBytes(t, ours)

		table := flow.NewTable(flow.Options{})
		var seen *flow.Flow
		syns := 0
		for seen == nil || !seen.Closed() {
			if err := live.Read(func(p *flow.Packet, direction Direction) {
				seen, _ = table.Add(p)
				if p.Flags == flow.SYN {
					syns++
				}
				if direction != Loopback || int(seen.DstPort) != ours.Port {
					t.Errorf("saw %+v in direction %d", p, direction)
				}
			}); err != nil {
				t.Fatal(err)
			}
		}
		if stats := live.Stats(); syns != 1 || !seen.Completed || seen.Resp.Bytes != 300_000 || stats.Packets == 0 || stats.Dropped != 0 {
			t.Errorf("%s: %d SYNs, %+v, %+v", host, syns, stats, seen)
		}
		giveUp.Stop()
		if err := live.Close(); err != nil || !errors.Is(live.Read(nil), os.ErrClosed) {
			t.Errorf("closing: %v", err)
		}
	}
}

func TestAFullRingCountsItsDrops(t *testing.T) {
	testenv.Root(t)
	sink, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	address := sink.LocalAddr().(*net.UDPAddr)
	live, err := Listen(LiveOptions{Interfaces: []string{"lo"}, LoopbackPorts: []uint16{uint16(address.Port)}})
	if err != nil {
		t.Fatal(err)
	}
	defer live.Close()
	const sent = SmallRingBytes / liveSnapLength
	for payload, i := make([]byte, liveSnapLength), 0; i < sent; i++ {
		if _, err := sink.WriteToUDP(payload, address); err != nil {
			t.Fatal(err)
		}
	}
	if stats := live.Stats(); stats.Dropped == 0 || stats.Dropped >= stats.Packets {
		t.Errorf("sent %d and read none: %+v", sent, stats)
	}
}

func TestAnUnknownInterfaceIsNamed(t *testing.T) {
	if _, err := buildFilter(LiveOptions{Interfaces: []string{"nosuch0"}}); err == nil || !strings.Contains(err.Error(), `"nosuch0"`) {
		t.Errorf("got %v", err)
	}
}

func serveBytes(t *testing.T, address string) *net.TCPAddr {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = conn.Write(make([]byte, 300_000))
			_ = conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

func fetchBytes(t *testing.T, address *net.TCPAddr) {
	conn, err := net.DialTCP("tcp", nil, address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := io.Copy(io.Discard, conn); err != nil {
		t.Fatal(err)
	}
}
