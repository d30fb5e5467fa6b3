package gateway

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sallyport-gateway/sallyport/gateway/budget"
	"github.com/sallyport-gateway/sallyport/gateway/listener"
	"github.com/sallyport-gateway/sallyport/gateway/store"
)

const (
	heapFloor = 24 << 20
	// memoryGoal keeps the process under 512 MB, with the capture's large ring and what else lies outside the heap.
	memoryGoal = 368 << 20
	// visitorsGoal does the same, with the small ring, where the memory is idle visitors', which is freed when anything else needs it.
	visitorsGoal = 436 << 20
	// visitorsSlack spaces the collections out among many visitors. It is no larger because a collection copies
	// their stacks to shrink them, which takes up to 60 MB beyond the limit.
	visitorsSlack = 24 << 20
	// closedVisitorsDelay is how long closed visitors may still count as live memory.
	closedVisitorsDelay = 5 * time.Second
	// outsideHeap, and an eighth of a container, are left for what the collector does not count: the program's code,
	// SQLite and the sockets' buffers.
	outsideHeap = 32 << 20

	// startInterval lets the background jobs make their first round.
	startInterval = 1250 * time.Millisecond
	// The gateway is at rest when it allocates less than restBytes in restInterval.
	restInterval = 15 * time.Second
	restBytes    = 2 << 20
)

// paceCollector tunes the whole process's garbage collector until ctx ends, as far as the environment leaves it alone.
func paceCollector(ctx context.Context, conns *listener.Tracker, ringGrowth func() int64) {
	if os.Getenv("GOMEMLIMIT") != "" && !budget.IsTight() { // a tight one stands for a container's limit
		return
	}
	ceiling := max(budget.Limit()/8*7-outsideHeap, budget.Limit()/2)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(ceiling))
	if os.Getenv("GOGC") != "" {
		<-ctx.Done()
		return
	}
	// The live heap is a few megabytes, so the collector would run dozens of times a second under load.
	// Memory that is never touched spaces its runs out, and is never resident itself.
	defer runtime.KeepAlive(make([]byte, budget.Scale(heapFloor)))

	p := pacer{conns: conns, ringGrowth: ringGrowth, ceiling: ceiling}
	follow := func() {
		collections := readMetric("/gc/cycles/total:gc-cycles") // first, so that the size is no older
		needed := readMetric("/gc/heap/live:bytes")*5/4 + readMetric("/memory/classes/heap/stacks:bytes")
		debug.SetMemoryLimit(p.limit(time.Now(), needed, collections))
	}
	follow()
	store.Every(ctx, sweepInterval, follow)
}

// pacer chooses the collector's limit, and lends idle visitors what the rest of the gateway leaves unused.
type pacer struct {
	conns interface {
		LendMemory(spare int64)
		HasBorrowedMemory() bool
	}
	ringGrowth  func() int64
	ceiling     int64
	collections int64 // the last that has nothing new to show
	borrowedAt  time.Time
}

// limit returns the collector's limit, after fitting the visitors' room to what the last collection found to be needed.
// Without a limit, a flood's garbage would double what is live. A fixed one would make a site that needs more collect without end.
func (p *pacer) limit(now time.Time, needed, collections int64) int64 {
	withVisitors := min(visitorsGoal-p.ringGrowth(), p.ceiling)
	if collections > p.collections { // only a collection shows what closed connections have freed
		p.collections = collections
		p.conns.LendMemory(withVisitors - needed)
		if needed > withVisitors {
			p.collections++ // one that is already under way still counts the visitors who were just closed
		}
	}
	if p.conns.HasBorrowedMemory() {
		p.borrowedAt = now
	}
	if now.Sub(p.borrowedAt) < closedVisitorsDelay {
		needed = min(needed+visitorsSlack, withVisitors)
	}
	return min(max(memoryGoal, needed), p.ceiling)
}

// releaseAtRest gives the system back what the start, and each later spell of work, has left unused.
func releaseAtRest(ctx context.Context) {
	defer time.AfterFunc(startInterval, unmapProgram).Stop()
	allocated, worked := int64(0), false
	store.Every(ctx, restInterval, func() {
		before := allocated
		allocated = readMetric("/gc/heap/allocs:bytes")
		resting := allocated-before < restBytes
		if resting && worked {
			runtime.GC() // pools keep their contents through one collection
			debug.FreeOSMemory()
			unmapProgram()
		}
		worked = !resting
	})
}

func readMetric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
