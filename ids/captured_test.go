package ids_test

import (
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
)

func TestAPingFloodIsSeenThoughTheCaptureStartsAtAReply(t *testing.T) {
	b := newBench(t, false)
	for range 2000 {
		b.segment(flow.Endpoints{Src: server.Addr(), Dst: client, Protocol: flow.ICMP}, 0, 0, 0, 56)
		b.pass(time.Millisecond)
		b.segment(flow.Endpoints{Src: client, Dst: server.Addr(), SrcPort: 8, Protocol: flow.ICMP}, 0, 0, 0, 56)
	}
	if alert := b.wantOne(ids.ICMPFlood); alert.Source != flow.Source(client) {
		t.Errorf("%+v", alert)
	}
}

func TestACaptureOfOnlySYNsAndFINsIsNoFlood(t *testing.T) {
	b := newBench(t, false)
	for range 400 {
		e := b.ends(client, server, flow.TCP)
		b.segment(e, flow.SYN, 1000, 0, 0)
		b.segment(e.Reverse(), flow.SYN|flow.ACK, 5000, 1001, 0)
		b.segment(e, flow.FIN|flow.ACK, 1700, 8700, 0)
		b.segment(e.Reverse(), flow.FIN|flow.ACK, 8700, 1701, 0)
		b.pass(3 * time.Millisecond)
	}
	if b.Flush(); len(b.alerts) > 0 {
		t.Error(b.alerts[0].Explain())
	}
}

func TestAnAlertLastsAsLongAsTheFlowsThatItCounts(t *testing.T) {
	b := newBench(t, false)
	for port := range uint16(1000) {
		b.probe(client, 1+port)
		b.pass(time.Millisecond)
	}
	b.Flush()
	if last := b.alerts[len(b.alerts)-1]; last.Count != 1000 || last.Time.Sub(last.Start).Round(100*time.Millisecond) != time.Second {
		t.Error(last.Explain())
	}
}
