package listener

import (
	"crypto/tls"
	"net/http"
	"net/netip"
	"slices"
	"testing"
	"time"
)

func visit(c *Conn, r *http.Request) {
	defer c.EndRequest(c.BeginRequest(r))
	c.Welcome(r)
	if r.ProtoMajor == 2 {
		c.ReserveFrame(10_000)
	}
}

// crowd is a tracker with the default limits.
type crowd struct{ *Tracker }

func newCrowd(descriptors int) crowd {
	limits := Limits{Connections: 16384, Anonymous: 4096, HeaderBytes: 64 << 10, Descriptors: descriptors}
	return crowd{NewTracker(limits, nil, func(netip.Addr) bool { return false }, time.Now())}
}

// add opens n connections, each of which asks for a public path, or is silent if r is nil.
func (t crowd) add(n int, r *http.Request) (last *Conn) {
	for range n {
		last = &Conn{Conn: endless{}, tracker: t.Tracker}
		if t.admit(last) && r != nil {
			visit(last, r)
		}
	}
	return last
}

var (
	overTLS   = &http.Request{ProtoMajor: 1, TLS: new(tls.ConnectionState)}
	overHTTP2 = &http.Request{ProtoMajor: 2}
)

func TestTenThousandVisitorsKeepTheirConnections(t *testing.T) {
	tracker := newCrowd(20_000)
	first := tracker.add(1, overTLS)
	tracker.add(9_999, overTLS)
	visit(first, overTLS)
	if got := tracker.Stats(); got != (Stats{Open: 10_000, Anonymous: 10_000}) {
		t.Errorf("stats = %+v", got)
	}
}

func TestHTTP2VisitorsBorrowSpareMemoryAndGiveItBack(t *testing.T) {
	tracker := newCrowd(20_000)
	tracker.add(1_000, overHTTP2)
	tracker.LendMemory(350 << 20)
	if tracker.HasBorrowedMemory() {
		t.Error("a few visitors count as borrowing")
	}
	tracker.add(9_000, overHTTP2)
	if got := tracker.Stats(); got.Open != 10_000 || !tracker.HasBorrowedMemory() {
		t.Fatalf("stats = %+v, borrowed: %v", got, tracker.HasBorrowedMemory())
	}

	before := tracker.visitorBytes
	tracker.LendMemory(-10 << 20)
	if freed := before - tracker.visitorBytes; freed < 10<<20 || freed > 10<<20+http2Bytes {
		t.Errorf("asked for 10 MiB, visitors gave %d bytes", freed)
	}
	tracker.LendMemory(-1 << 30)
	if unused := tracker.leastRoom() - tracker.visitorBytes; unused < 0 || unused > http2Bytes || tracker.HasBorrowedMemory() {
		t.Errorf("with nothing to borrow, visitors leave %d bytes of the least room; borrowed: %v", unused, tracker.HasBorrowedMemory())
	}
}

func TestAHigherLimitHoldsItsVisitorsWhateverTheHeap(t *testing.T) {
	tracker := newCrowd(0)
	tracker.SetLimits(Limits{Connections: 30_000, Anonymous: 20_000})
	tracker.LendMemory(-1 << 30)
	if tracker.add(20_000, overHTTP2); tracker.Stats().Evicted > 0 {
		t.Errorf("stats = %+v", tracker.Stats())
	}
}

type closeWatcher struct {
	endless
	onClose func()
}

func (w closeWatcher) Close() error {
	w.onClose()
	return nil
}

func TestAVisitorIsEvictedBeforeItsTurnToBeClosed(t *testing.T) {
	tracker := newCrowd(0)
	first, second, newest := tracker.add(1, overTLS), tracker.add(1, overTLS), tracker.add(1_000, overTLS)
	var knew bool
	first.Conn = closeWatcher{onClose: func() {
		defer second.EndRequest(second.BeginRequest(overTLS))
		knew = second.IsEvicted()
	}}
	tracker.YieldMemory(1 << 30)
	if !knew || newest.IsEvicted() {
		t.Errorf("a request on the second knew: %v; the newest is evicted: %v", knew, newest.IsEvicted())
	}
}

func TestTheNewestVisitorsStayAmongFamiliarOnes(t *testing.T) {
	tracker := newCrowd(0)
	tracker.hadSession = func(addr netip.Addr) bool { return addr.IsValid() }
	for n := range 300 {
		c := &Conn{Conn: endless{}, Peer: netip.AddrFrom4([4]byte{192, 0, 2, byte(n)}), tracker: tracker.Tracker}
		tracker.admit(c)
		visit(c, overTLS)
	}
	tracker.YieldMemory(1 << 30)
	stillSending := tracker.add(1, overTLS)
	if tracker.add(100, overTLS); stillSending.IsEvicted() || tracker.visitors.Len() != 4096/placesPerKeptVisitor {
		t.Errorf("%d visitors are left; a recent stranger is evicted: %v", tracker.visitors.Len(), stillSending.IsEvicted())
	}
}

func TestNothingIsLentInAFlood(t *testing.T) {
	for _, spareBefore := range []int64{0, 400 << 20} {
		tracker := newCrowd(0)
		tracker.LendMemory(spareBefore)
		tracker.add(10_000, overHTTP2)
		tracker.add(10_000, nil)
		tracker.LendMemory(200 << 20)
		if tracker.add(10_000, overHTTP2); tracker.unusedMemory() < 0 || tracker.HasBorrowedMemory() {
			t.Errorf("with %d bytes spare before the flood, visitors have borrowed %d", spareBefore, -tracker.unusedMemory())
		}
	}
}

func TestOnlyShortResponsesInACrowdGoInSmallFrames(t *testing.T) {
	tracker := newCrowd(0)
	if got := tracker.add(1, nil).ReserveFrame(10_000); got != largeFrame {
		t.Errorf("the first client gets frames of %d bytes", got)
	}
	tracker.add(2_000, overHTTP2)
	signedIn := tracker.add(1, nil)
	signedIn.Trust()
	if got := signedIn.ReserveFrame(10_000); got != largeFrame {
		t.Errorf("a signed-in client gets frames of %d bytes", got)
	}

	before, c := tracker.visitorBytes, tracker.add(1, nil)
	got := []int{c.ReserveFrame(10_000), c.ReserveFrame(1 << 20), c.ReserveFrame(10_000)}
	if want := []int{smallFrame, largeFrame, largeFrame}; !slices.Equal(got, want) {
		t.Errorf("a page, a download and a page go in frames of %v bytes", got)
	}
	if visit(c, overHTTP2); tracker.visitorBytes-before != http2Bytes {
		t.Errorf("after a download, a visitor counts as %d bytes", tracker.visitorBytes-before)
	}
}

func TestVisitorsGiveWayToAFloodAndToUploads(t *testing.T) {
	const whole = 4096 * (http2Bytes + allowanceEach)
	tracker := newCrowd(0)
	stalest := tracker.add(1, overTLS)
	newest := tracker.add(20_000, overHTTP2)
	if tracker.visitorBytes > whole || stalest.in != nil {
		t.Errorf("visitors hold %d bytes; the stalest is kept: %v", tracker.visitorBytes, stalest.in != nil)
	}
	tracker.add(10_000, nil)
	if tracker.anonymous() != 4096 || tracker.visitorBytes > 4096*allowanceEach {
		t.Errorf("beside %d others, visitors hold %d bytes", tracker.anonymous(), tracker.visitorBytes)
	}
	tracker.YieldMemory(whole)
	if tracker.visitors.Len() != 4096/placesPerKeptVisitor || newest.in == nil {
		t.Errorf("%d visitors are left; the newest is among them: %v", tracker.visitors.Len(), newest.in != nil)
	}
}

func TestDescriptorsBoundEveryKindOfConnection(t *testing.T) {
	tracker := newCrowd(300)
	tracker.add(1000, overTLS)
	if open := tracker.Stats().Open; open < 190 || open > 200 {
		t.Errorf("%d visitors are open", open)
	}
	for range 1000 {
		tracker.add(1, nil).Trust()
	}
	if got := tracker.Stats(); got.Open != 150 || got.Anonymous != 0 {
		t.Errorf("after signed-in clients came: %+v", got)
	}
}
