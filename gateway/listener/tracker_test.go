package listener

import (
	"container/list"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func tracked(t *testing.T, limits Limits) (*Tracker, func() (client net.Conn, server *Conn)) {
	never := func(netip.Addr) bool { return false }
	limits.HeaderBytes = 64 << 10
	tracker := NewTracker(limits, never, never, time.Now())
	l := tracker.Listener(listen(t))
	return tracker, func() (net.Conn, *Conn) { return dial(t, l, ""), accept(t, l).(*Conn) }
}

func TestFloodDisplacesOnlyAnonymousConnections(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 20, Anonymous: 8})
	signedIn, conn := connect()
	conn.Trust()
	downloading, conn := connect()
	conn.BeginRequest(new(http.Request))
	stalest, _ := connect()
	var newest net.Conn
	for range 50 {
		newest, _ = connect()
	}
	if got := tracker.Stats(); got != (Stats{Open: 9, Anonymous: 8, Evicted: 44}) {
		t.Errorf("stats = %+v", got)
	}
	if !closedByPeer(stalest, 10*time.Second) {
		t.Error("the stalest connection was kept")
	}
	for name, kept := range map[string]net.Conn{"signed in": signedIn, "downloading": downloading, "newest": newest} {
		if closedByPeer(kept, 10*time.Millisecond) {
			t.Errorf("%s was closed", name)
		}
	}
}

func TestAFewConnectionsFromAFamiliarAddressOutlastAFlood(t *testing.T) {
	const limit = 8 * raisedPerGrantor
	office := netip.MustParseAddr("192.0.2.1")
	tracker := NewTracker(Limits{Connections: limit, Anonymous: limit}, nil, func(a netip.Addr) bool { return a.Is4() }, time.Now())
	connect := func(n int, from func(i int) netip.Addr) (conns []*Conn) {
		for i := range n {
			end, _ := net.Pipe()
			conns = append(conns, &Conn{Conn: end, Peer: from(i), tracker: tracker})
			tracker.admit(conns[i])
		}
		return conns
	}
	expectOpen := func(what string, conns []*Conn, want int) {
		t.Helper()
		if got := len(slices.DeleteFunc(slices.Clone(conns), func(c *Conn) bool { return c.in == nil })); got != want {
			t.Errorf("%s: %d are open, want %d", what, got, want)
		}
	}
	fromOffice := connect(2*raisedPerGrantor, func(int) netip.Addr { return office })
	fromHomes := connect(limit, func(i int) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}) })
	connect(3*limit, func(int) netip.Addr { return netip.IPv6Loopback() })
	expectOpen("from one address", fromOffice, raisedPerGrantor)
	expectOpen("from all familiar addresses", slices.Concat(fromOffice, fromHomes), limit/4)

	fromOffice[0].BeginRequest(&http.Request{RequestURI: strings.Repeat("a", leastBudget)})
	tracker.change(nil, func() {})
	expectOpen("one that fills the memory", fromOffice[:1], 0)
	fromOffice[1].Trust()
	tracker.CloseAll()
	if tracker.groups != [3]group{} || len(tracker.granted) != 0 {
		t.Errorf("still counted: %v, %v", tracker.groups, tracker.granted)
	}
}

func TestSilentConnectionsDoNotOutrunAHandshake(t *testing.T) {
	_, connect := tracked(t, Limits{Connections: 100, Anonymous: 8})
	client, conn := connect()
	_, _ = io.WriteString(client, "hello")
	expect(t, conn, "hello")
	for range 50 {
		connect()
	}
	if closedByPeer(client, 10*time.Millisecond) {
		t.Error("a connection that had spoken made room for silent ones")
	}
}

// HTTP/2 reads a body before its handler has started.
func TestAUsersUploadOutlastsSmallerStrangers(t *testing.T) {
	_, connect := tracked(t, Limits{Connections: 1000, Anonymous: 200})
	send := func(size int, user string) net.Conn {
		client, conn := connect()
		if user != "" {
			conn.Vouch(user)
		}
		go client.Write(make([]byte, size)) //nolint:errcheck // the read below fails with it
		if _, err := io.CopyN(io.Discard, conn, int64(size)); err != nil {
			t.Fatal(err)
		}
		conn.endTurn()
		return client
	}
	ada, first := send(2<<20, "ada"), send(30<<10, "")
	for range 100 {
		send(30<<10, "")
	}
	if closedByPeer(ada, 10*time.Millisecond) || !closedByPeer(first, 10*time.Second) {
		t.Error("the strangers should have made room for each other")
	}
}

func TestLimitsHoldWhateverConnectionsDo(t *testing.T) {
	limits := Limits{Connections: 300, Anonymous: 200, HeaderBytes: 64 << 10}
	tracker := NewTracker(limits, nil, func(a netip.Addr) bool { return a.As4()[3] < 4 }, time.Now())
	random := rand.New(rand.NewPCG(1, 2))
	var conns []*Conn
	buffer := make([]byte, 256<<10)
	for range 20_000 {
		action := random.IntN(40)
		if action < 10 || len(conns) == 0 {
			conns = append(conns, &Conn{Conn: endless{}, Peer: netip.AddrFrom4([4]byte{10, 0, 0, byte(random.IntN(8))}), tracker: tracker})
			tracker.admit(conns[len(conns)-1])
			continue
		}
		switch c := conns[len(conns)-1-random.IntN(min(len(conns), 400))]; {
		case action < 25:
			_, _ = c.Read(buffer[:1+random.IntN(len(buffer))])
			c.endTurn()
		case action < 30:
			c.Vouch(string(rune('a' + random.IntN(3))))
		case action < 33:
			c.BeginRequest(new(http.Request))
		case action < 34:
			c.EndRequest(c.BeginRequest(new(http.Request)))
		case action < 36:
			visit(c, &http.Request{ProtoMajor: 1 + random.IntN(2)})
		case action < 38:
			c.Consumed(random.IntN(len(buffer)))
		case action < 39 && tracker.known.Len() < 150:
			c.Trust()
		default:
			c.Close()
		}
		var want [3]group
		var held, largest, visitorBytes int64
		for _, stage := range []*list.List{&tracker.silent, &tracker.idle, &tracker.busy, &tracker.visitors} {
			for element := stage.Front(); element != nil; element = element.Next() {
				c := element.Value.(*Conn)
				want[c.priority].count(c, 1)
				held, largest = held+c.held, max(largest, c.held)
				if stage == &tracker.visitors {
					visitorBytes += c.idleCost + c.framesCost
				}
			}
		}
		if visitorBytes != tracker.visitorBytes {
			t.Fatalf("visitors hold %d, counted as %d", visitorBytes, tracker.visitorBytes)
		}
		// The connection that is acting is never closed for it.
		if stats := tracker.Stats(); want != tracker.groups || stats.Open > limits.Connections || tracker.anonymous() > limits.Anonymous || held > leastBudget+largest {
			t.Fatalf("%+v hold %d; counted %+v, want %+v", stats, held, tracker.groups, want)
		}
	}
}

type endless struct{ net.Conn }

func (endless) Read(p []byte) (int, error)  { return len(p), nil }
func (endless) Write(p []byte) (int, error) { return len(p), nil }
func (endless) Close() error                { return nil }

func TestStrangersTakeTurnsUntilTheyAreGreeted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker := NewTracker(Limits{Connections: 100, Anonymous: 100}, nil, netip.Addr.Is6, time.Now())
		tracker.turns = make(chan struct{}, 1)
		connect := func(from string) *Conn {
			c := &Conn{Conn: endless{}, Peer: netip.MustParseAddr(from), tracker: tracker}
			tracker.admit(c)
			return c
		}
		wait := func(c *Conn) time.Duration {
			start := time.Now()
			if _, err := c.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			return time.Since(start)
		}
		stuck, second, greeted := connect("192.0.2.1"), connect("192.0.2.2"), connect("192.0.2.3")
		_, _ = greeted.Write(make([]byte, greetingBytes))
		if waits := []time.Duration{wait(stuck), wait(connect("2001:db8::1")), wait(greeted), wait(second)}; !slices.Equal(waits, []time.Duration{0, 0, 0, longestTurn}) {
			t.Errorf("a stranger, a familiar client, a greeted one and another stranger waited %v", waits)
		}
		for name, end := range map[string]func(*Conn){
			"write":   func(c *Conn) { _, _ = c.Write([]byte{0}) },
			"close":   func(c *Conn) { c.Close() },
			"request": func(c *Conn) { c.BeginRequest(new(http.Request)) },
		} {
			end(second)
			second = connect("192.0.2.4")
			if wait(second) != 0 {
				t.Errorf("a %s did not end the turn", name)
			}
		}
		time.AfterFunc(longestTurn/2, func() { stuck.Close() })
		if _, err := stuck.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
			t.Errorf("a connection that was closed while it waited read with %v", err)
		}
	})
}

func TestSlowRequestsLeaveRoomForNewConnections(t *testing.T) {
	_, connect := tracked(t, Limits{Connections: 100, Anonymous: 16})
	for range 30 {
		_, conn := connect()
		conn.BeginRequest(new(http.Request))
	}
	newcomer, _ := connect()
	connect()
	connect()
	if closedByPeer(newcomer, 10*time.Millisecond) {
		t.Error("the newcomer was closed before it could speak")
	}
}

func TestUnfinishedHeadersAndStreamsAreBounded(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 1000, Anonymous: 200})
	ordinary, conn := connect()
	_, _ = ordinary.Write(make([]byte, 2000))
	expect(t, conn, string(make([]byte, 2000)))
	for range 100 {
		client, conn := connect()
		_, _ = client.Write(make([]byte, 60<<10))
		expect(t, conn, string(make([]byte, 60<<10)))
		conn.endTurn()
	}
	if open := tracker.Stats().Open; open != 1+leastBudget/(60<<10*parsedPerByte) || closedByPeer(ordinary, 10*time.Millisecond) {
		t.Errorf("%d connections hold 60 KiB each", open)
	}
	tracker.CloseAll()
	for range 30 {
		_, conn := connect()
		for range 200 {
			conn.BeginRequest(new(http.Request))
		}
	}
	if open := tracker.Stats().Open; open != leastBudget/(200*perRequest) {
		t.Errorf("%d connections hold 200 requests each", open)
	}
	tracker.CloseAll()
	if tracker.groups != [3]group{} || tracker.Stats().Open != 0 {
		t.Errorf("left over: %+v", tracker.groups)
	}
}

func TestOnlyUnreadBodiesAreHeld(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 1000, Anonymous: 200})
	const size = 1 << 20
	upload := func(consumed int) net.Conn {
		client, conn := connect()
		conn.BeginRequest(new(http.Request))
		go client.Write(make([]byte, size)) //nolint:errcheck // the read below fails with it
		if _, err := io.CopyN(io.Discard, conn, size); err != nil {
			t.Fatal(err)
		}
		conn.Consumed(consumed)
		return client
	}
	signingIn := upload(size)
	for range 40 {
		upload(0)
	}
	if open := tracker.Stats().Open; open < leastBudget/size-2 || open > leastBudget/size || closedByPeer(signingIn, 10*time.Millisecond) {
		t.Errorf("%d connections are open", open)
	}
}

func TestSweepClosesAStalledWrite(t *testing.T) {
	tracker, connect := tracked(t, Limits{Connections: 10, Anonymous: 10})
	quiet, _ := connect()
	_, conn := connect()
	failed := make(chan error)
	go func() {
		_, err := conn.Write(make([]byte, 32<<20))
		failed <- err
	}()
	for conn.writingSince.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	// A sweep that finds the client's buffer still filling counts that as progress.
	for hours := time.Duration(1); tracker.Stats().Open == 2 && hours < 1000; hours++ {
		tracker.Sweep(time.Now().Add(hours*time.Hour), time.Minute)
		time.Sleep(10 * time.Millisecond)
	}
	if err := <-failed; err == nil {
		t.Error("the write finished")
	}
	if closedByPeer(quiet, 10*time.Millisecond) {
		t.Error("a quiet connection was closed")
	}
}
