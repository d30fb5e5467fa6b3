package replay

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

const (
	maxBars    = 120
	maxSources = 1 << 16
)

// barWidths are round, and each is a multiple of the one before, so that bars merge exactly.
var barWidths = []time.Duration{
	10 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond, time.Second, 5 * time.Second,
	10 * time.Second, 30 * time.Second, time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour,
	6 * time.Hour, 12 * time.Hour, day, 5 * day, 30 * day, 90 * day, 720 * day,
}

const day = 24 * time.Hour

// activity counts flows and requests over time and by source, for the report, in bounded memory.
type activity struct {
	width       int // index into barWidths
	bars        map[int64]bar
	first, last flow.Time
	sources     map[netip.Prefix]sourceCounts
	pruned      bool // so that counts by source may be low
}

type bar struct{ Flows, Alerted, Requests uint64 }

type sourceCounts struct {
	Source                                     netip.Prefix
	Flows, Completed, Packets, Bytes, Requests uint64
}

func newActivity() *activity {
	return &activity{bars: map[int64]bar{}, sources: map[netip.Prefix]sourceCounts{}}
}

func (a *activity) barOf(t flow.Time) int64 { return int64(t) / int64(barWidths[a.width]) }

// cover makes the timeline reach over a span of time, and returns the bar of its start.
func (a *activity) cover(start, end flow.Time) int64 {
	if len(a.bars) == 0 {
		a.first = start
	}
	a.first, a.last = min(a.first, start), max(a.last, end)
	for a.barOf(a.last)-a.barOf(a.first) >= maxBars && a.width < len(barWidths)-1 {
		a.widen()
	}
	return a.barOf(start)
}

func (a *activity) add(f *flow.Flow) {
	i := a.cover(f.Start, f.Last)
	b := a.bars[i]
	b.Flows++
	if f.Alerted {
		b.Alerted++
	}
	a.bars[i] = b

	if f.IsICMPError() {
		return
	}
	c := a.countsOf(f.Src)
	c.Flows++
	c.Packets += f.Orig.Packets + f.Resp.Packets
	c.Bytes += f.Orig.FrameBytes + f.Resp.FrameBytes
	if f.Completed {
		c.Completed++
	}
	a.sources[c.Source] = c
}

func (a *activity) addRequest(at flow.Time, client netip.Addr) {
	i := a.cover(at, at)
	b := a.bars[i]
	b.Requests++
	a.bars[i] = b

	c := a.countsOf(client)
	c.Requests++
	a.sources[c.Source] = c
}

// countsOf returns a source's counts, and makes room for them.
func (a *activity) countsOf(address netip.Addr) sourceCounts {
	if len(a.sources) >= maxSources {
		for _, quiet := range a.busiest()[maxSources/4:] {
			delete(a.sources, quiet.Source)
		}
		a.pruned = true
	}
	source := flow.Source(address)
	c := a.sources[source]
	c.Source = source
	return c
}

func (a *activity) widen() {
	factor := int64(barWidths[a.width+1] / barWidths[a.width])
	wider := map[int64]bar{}
	for i, b := range a.bars {
		sum := wider[i/factor]
		wider[i/factor] = bar{sum.Flows + b.Flows, sum.Alerted + b.Alerted, sum.Requests + b.Requests}
	}
	a.bars, a.width = wider, a.width+1
}

func (a *activity) busiest() []sourceCounts {
	return slices.SortedFunc(maps.Values(a.sources), func(x, y sourceCounts) int {
		if order := cmp.Or(cmp.Compare(y.Flows+y.Requests, x.Flows+x.Requests), cmp.Compare(y.Bytes, x.Bytes)); order != 0 {
			return order
		}
		return x.Source.Compare(y.Source)
	})
}
