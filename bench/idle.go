package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"
)

const idleVisitors = 10_000

func init() {
	register("idle", "memory at rest, and how many idle visitors of a public route keep their connections", benchIdle)
}

func benchIdle(ctx context.Context, s *session) error {
	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d visitors of a public route, each asking twice\n\tMB before\tconnections kept\tpeak MB\talerts\n", idleVisitors)
	for _, kind := range []visitorKind{
		{name: "HTTP/1.1", scheme: "http"},
		{name: "HTTP/1.1 over TLS", scheme: "https"},
		http2Visitors,
		{name: "HTTP/2, posting 32 KB", scheme: "https", http2: true, body: make([]byte, 32_000)},
	} {
		row, err := kind.run(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		fmt.Fprintln(table, row)
	}
	fmt.Fprintln(table)
	return table.Flush()
}

type visitorKind struct {
	name, scheme string
	http2        bool
	body         []byte // to post, if any
}

var http2Visitors = visitorKind{name: "HTTP/2", scheme: "https", http2: true}

func (kind visitorKind) run(ctx context.Context, s *session) (row string, err error) {
	lab, err := s.newSiteLab(ctx, "block", 1)
	if err != nil {
		return "", err
	}
	defer lab.close()
	if err := lab.serve(ctx); err != nil {
		return "", err
	}
	pause(ctx, 3*time.Second)
	pid := lab.server.Process.Pid
	before := residentMB([]int{pid})

	kept, leave, err := kind.gather(ctx, lab)
	defer leave()
	if err != nil {
		return "", err
	}
	after, err := lab.metrics(ctx)
	row = fmt.Sprintf("%s\t%s\t%d\t%s\t%.0f", kind.name, short(before), kept, short(peakMegabytes(pid)), after["sallyport_ids_alerts_total"])
	return row, errors.Join(err, lab.stop())
}

// gather has each visitor ask twice, and counts those who needed only one connection. They stay until leave.
func (kind visitorKind) gather(ctx context.Context, lab *siteLab) (kept int64, leave func(), err error) {
	var dials atomic.Int64
	clients := make([]*http.Client, idleVisitors)
	for i := range clients {
		clients[i] = kind.client(lab, i, &dials)
	}
	leave = func() {
		for _, client := range clients {
			client.CloseIdleConnections()
		}
	}
	// The latest go first the second time, or each one that reconnects would push out the next.
	for _, order := range []func(int) int{func(i int) int { return i }, func(i int) int { return idleVisitors - 1 - i }} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(8)
		for i := range clients {
			group.Go(func() error {
				_, err := fetch(clients[order(i)], kind.request(ctx))
				// It may have crossed the close of its idle connection, after which a browser tries again.
				if _, unanswered := errors.AsType[*url.Error](err); unanswered {
					_, err = fetch(clients[order(i)], kind.request(ctx))
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return 0, leave, err
		}
	}
	return 2*idleVisitors - dials.Load(), leave, nil
}

func (kind visitorKind) request(ctx context.Context) *http.Request {
	method := http.MethodGet
	if kind.body != nil {
		method = http.MethodPost
	}
	request, _ := http.NewRequestWithContext(ctx, method, kind.scheme+"://"+siteHost+pagePath(10_000), bytes.NewReader(kind.body)) // its parts are constants
	return request
}

// client is visitor n, at an address of its own.
func (kind visitorKind) client(lab *siteLab, n int, dials *atomic.Int64) *http.Client {
	port := map[string]string{"http": lab.plainPort, "https": lab.port}[kind.scheme]
	client := lab.client(loopback(strangerBlock, n), kind.http2)
	transport := client.Transport.(*http.Transport)
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
		dials.Add(1)
		return dialFrom(ctx, loopback(strangerBlock, n), port)
	}
	return client
}
