package main

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sallyport-gateway/sallyport/client"
	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/protocol"
	"github.com/sallyport-gateway/sallyport/protocol/factor"
	"github.com/sallyport-gateway/sallyport/shares"
)

var floodLength = flag.Duration("flood", 15*time.Second, "flood: how long each flood lasts")

const (
	floodUsers = 100
	// floodInsiders hold invites, so the gateway reads and examines all that they send.
	floodInsiders = 8
	// floodHold is how long a stalled connection is kept. With the rates below, that makes three times the anonymous limit.
	floodHold = 8 * time.Second
	// roundTrip is added to each user's handshake. On a real network, a connection is anonymous for that long.
	roundTrip = 200 * time.Millisecond
)

// stalls are the ways to hold a connection: what is sent before the silence, and how often a flood does it.
var stalls = []struct {
	name, text string
	perSecond  time.Duration
}{
	{"silent connections", "", 1000},
	{"unfinished headers", "GET / HTTP/1.1\r\nHost: " + siteHost + "\r\nX-Slow: ", 250},
	{"unfinished headers, 60 KB of short ones", "GET / HTTP/1.1\r\nHost: " + siteHost + "\r\n" + shortHeaders(60_000), 25},
	{"unfinished sign-in bodies", "POST " + protocol.SubmitPath + " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\ney", 250},
	{"unread downloads", "GET /large HTTP/1.1\r\nHost: " + siteHost + "\r\n\r\n", 10},
}

func shortHeaders(size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, "%x:\r\n", i)
	}
	return text.String()
}

func init() {
	register("flood", "signed-in users' success, and peak memory, in floods of connections, slow clients and sign-in attempts", benchFlood)
}

// flood is one flood of a new site.
type flood struct {
	title, mode string
	source      func(turn int) netip.Addr
	// fast connections a second take the place of the silent ones. Each sends opening, and nothing more.
	fast    time.Duration
	opening []byte
	crowded bool // idle visitors have taken all that they may
}

func benchFlood(ctx context.Context, s *session) error {
	strangers := func(turn int) netip.Addr { return loopback(strangerBlock, turn%60_000) }
	for _, f := range []flood{
		{title: "A flood that no ban thins: the first door only monitors", mode: "monitor", source: strangers},
		{title: "The same from ten of the users' own addresses, with bans", mode: "block", source: func(turn int) netip.Addr { return loopback(userBlock, turn%10) }},
		{title: "The first again, with as many connections as the machine can make", mode: "monitor", source: strangers, fast: 10_000},
		{title: "The same, each asking for a TLS handshake", mode: "monitor", source: strangers, fast: 10_000, opening: clientHello()},
		{title: "The first again, on a gateway full of idle HTTP/2 visitors", mode: "monitor", source: strangers, crowded: true},
	} {
		if err := f.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// clientHello is the short start of a handshake, which costs a flood nothing to repeat.
func clientHello() []byte {
	client, server := net.Pipe()
	defer server.Close()
	go tls.Client(client, &tls.Config{ServerName: siteHost, CurvePreferences: []tls.CurveID{tls.X25519}}).Handshake() //nolint:errcheck // it gets no answer
	hello := make([]byte, 16<<10)
	n, _ := server.Read(hello)
	return hello[:n]
}

func (lab *siteLab) replay(ctx context.Context, from netip.Addr, opening []byte) error {
	conn, err := lab.dial(ctx, from)
	if err != nil {
		return err
	}
	defer conn.Close()
	if len(opening) > 0 {
		_, err = conn.Write(opening)
	}
	<-ctx.Done()
	return err
}

func (f flood) run(ctx context.Context, s *session) error {
	lab, err := s.newSiteLab(ctx, f.mode, 1)
	if err != nil {
		return err
	}
	defer lab.close()
	if err := lab.serve(ctx); err != nil {
		return err
	}
	work, err := lab.work(ctx)
	if err != nil {
		return err
	}
	attacks, err := lab.signInAttempts(ctx, f.source)
	if err != nil {
		return err
	}
	if f.crowded {
		_, leave, err := http2Visitors.gather(ctx, lab)
		defer leave()
		if err != nil {
			return err
		}
	}
	for _, stall := range stalls {
		a := &activity{
			name: stall.name, every: time.Second / stall.perSecond, most: int(floodHold*stall.perSecond/time.Second) * 11 / 10, lasts: floodHold,
			do: func(ctx context.Context, turn int) error { return lab.stall(ctx, f.source(turn), stall.text) },
		}
		if stall.text == "" && f.fast > 0 {
			a.name, a.every, a.lasts = "fast connections", time.Second/f.fast, floodHold*stall.perSecond/f.fast // as many open at once
			a.do = func(ctx context.Context, turn int) error { return lab.replay(ctx, f.source(turn), f.opening) }
		}
		attacks = append(attacks, a)
	}
	cpu, err := cpuDuring(func() error {
		perform(ctx, *floodLength, slices.Concat(work, attacks))
		return ctx.Err()
	}, lab.server.Process.Pid)
	if err != nil {
		return err
	}
	after, err := lab.metrics(ctx)
	if err != nil {
		return err
	}

	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, f.title+"\n"+activityHeadings)
	for _, a := range work {
		fmt.Fprint(table, a)
	}
	for _, a := range attacks {
		fmt.Fprintf(table, "%s\t%d\t\t\t\t\n", a.name, len(a.finished)+a.failed)
	}
	fmt.Fprintf(table, "The gateway: %s MB at its peak, %s CPU seconds, %.0f alerts.\n\n",
		short(peakMegabytes(lab.server.Process.Pid)), short(cpu.Seconds()), after["sallyport_ids_alerts_total"])
	return errors.Join(table.Flush(), lab.stop())
}

// work is what the site's own people do meanwhile. Each has made a request before.
func (lab *siteLab) work(ctx context.Context) ([]*activity, error) {
	users, err := lab.workers(ctx, floodUsers)
	if err != nil {
		return nil, err
	}
	for _, user := range users {
		if err := user.browse(ctx); err != nil {
			return nil, err
		}
		user.Transport.(*http.Transport).TLSClientConfig.VerifyConnection = afterRoundTrip
	}
	enrolled, err := lab.enrol(ctx, "member", loopback(signInBlock, 0))
	return []*activity{
		{name: "SIGNED-IN REQUESTS", every: time.Second / 400, most: 4000, lasts: patience, do: func(ctx context.Context, turn int) error {
			return users[turn%len(users)].browse(ctx)
		}},
		{name: "GENUINE SIGN-INS", every: time.Second / 3, most: 4, lasts: patience, do: func(ctx context.Context, turn int) error {
			device := *enrolled.Client
			device.HTTP = lab.client(loopback(signInBlock, 1+turn), true) // an address that the gateway has never seen
			device.HTTP.Transport.(*http.Transport).TLSClientConfig.VerifyConnection = afterRoundTrip
			defer device.HTTP.CloseIdleConnections()
			_, err := member{&device, enrolled.probes}.signIn(ctx)
			return err
		}},
	}, err
}

func afterRoundTrip(tls.ConnectionState) error {
	time.Sleep(roundTrip)
	return nil
}

// signInAttempts come from strangers, who are refused at their signature, and from insiders who send the largest
// images that the protocol takes.
func (lab *siteLab) signInAttempts(ctx context.Context, source func(turn int) netip.Addr) ([]*activity, error) {
	var largest []protocol.Upload
	for trait := range factor.Traits.Each() {
		parts, err := shares.Split(imaging.New(1600, 1250, 3), 2)
		if err != nil {
			return nil, err
		}
		largest = append(largest, protocol.Upload{Factor: trait.String(), Parts: parts})
	}
	var attempts []func(context.Context) error
	var stranger client.Client
	for i := range floodInsiders {
		device, statement, err := lab.invited(ctx, fmt.Sprint("insider", i), source(i))
		if err != nil {
			return nil, err
		}
		stranger = *device // whose key, without its invite, is nobody's
		attempts = append(attempts, func(ctx context.Context) error { return device.Submit(ctx, statement, largest, new(protocol.Result)) })
	}
	return []*activity{
		{name: "sign-ins with unknown keys", every: time.Second / 100, most: 500, lasts: patience, do: func(ctx context.Context, turn int) error {
			device := stranger
			device.HTTP = lab.client(source(turn), turn%2 == 0)
			defer device.HTTP.CloseIdleConnections()
			guess := []protocol.Upload{client.SecretUpload(factor.Password, fmt.Sprint("guess ", turn))}
			return device.Submit(ctx, protocol.Statement{Action: protocol.ActionSignIn, Session: protocol.AsToken}, guess, new(protocol.Result))
		}},
		{name: "enrolments of 2-megapixel images", every: time.Second / 10, most: floodInsiders, lasts: patience, do: func(ctx context.Context, turn int) error {
			return attempts[turn%len(attempts)](ctx)
		}},
	}, nil
}
