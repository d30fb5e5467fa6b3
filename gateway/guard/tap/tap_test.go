//go:build linux

package tap

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/logs"
	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

func TestTheCaptureGoesOnWithALargeRingAfterADrop(t *testing.T) {
	testenv.Root(t)
	sink, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	address := sink.LocalAddr().(*net.UDPAddr)
	send := func() { _, _ = sink.WriteToUDP(make([]byte, 1000), address) }

	var delivered atomic.Int64
	resume := make(chan struct{})
	tap := New(&logs.Throttled{Logger: hclog.NewNullLogger()}, func(packets []flow.Packet) {
		<-resume
		delivered.Add(int64(len(packets)))
	})
	if err := tap.Configure(config.IDS{Mode: config.ModeMonitor, Capture: config.CaptureOn, Interfaces: []string{"lo"}}, []uint16{uint16(address.Port)}); err != nil {
		t.Fatal(err)
	}
	defer tap.Close()
	if growth := tap.RingGrowth(); growth != 0 {
		t.Errorf("a new ring has grown by %d bytes", growth)
	}
	for sent := 0; tap.Status().Dropped == 0 && sent < 1_000_000; sent++ {
		send()
	}
	close(resume)
	tap.refresh()
	if status := tap.Status(); tap.RingGrowth() == 0 || status.Dropped == 0 {
		t.Fatalf("the ring did not grow: %+v", status)
	}
	for before, end := delivered.Load(), time.Now().Add(time.Minute); delivered.Load() == before; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatal("nothing was captured afterwards")
		}
		send()
	}
}
