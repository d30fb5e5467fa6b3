// Package tap captures the packets of the gateway's machine, and leaves out those that are forged or only pass through.
package tap

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/gateway/budget"
	"github.com/sallyport-gateway/sallyport/gateway/config"
	"github.com/sallyport-gateway/sallyport/gateway/logs"
	"github.com/sallyport-gateway/sallyport/gateway/store"
	"github.com/sallyport-gateway/sallyport/ids/capture"
)

// refreshInterval is how often the machine's addresses and interfaces, and the ring's drops, are looked at.
const refreshInterval = 5 * time.Second

// Status is what a Tap is doing, with its counts since the start.
type Status struct {
	WhyOff           string // empty while it captures
	Packets, Dropped uint64
}

// Tap is a live capture that the config turns on and off. It is safe for concurrent use.
type Tap struct {
	log     *logs.Throttled
	deliver func([]flow.Packet)
	host    atomic.Pointer[host] // nil while it is off

	mu       sync.Mutex
	options  capture.LiveOptions
	live     *capture.Live // nil while it is off
	done     chan struct{} // closed when live is no longer read
	counted  capture.LiveStats
	status   Status
	reported uint64 // drops that the log has told of
}

// New returns a tap that is off. deliver gets each batch of packets, and may not keep it.
func New(log *logs.Throttled, deliver func([]flow.Packet)) *Tap {
	return &Tap{log: log, deliver: deliver}
}

// Capturing reports whether the tap is on.
func (t *Tap) Capturing() bool { return t.host.Load() != nil }

// Configure starts, changes or stops the capture. ports are the gateway's, which are captured on loopback too.
func (t *Tap) Configure(cfg config.IDS, ports []uint16) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if cfg.Mode == config.ModeOff || cfg.Capture == config.CaptureOff {
		t.stop("capture is off in the config")
		return nil
	}
	t.options = capture.LiveOptions{Interfaces: cfg.Interfaces, LoopbackPorts: ports, LargeRing: t.options.LargeRing}
	if t.live != nil {
		return t.followMachine()
	}
	err := t.start()
	if errors.Is(err, capture.ErrUnavailable) && cfg.Capture == config.CaptureAuto {
		t.status.WhyOff = err.Error()
		return nil
	}
	return err
}

func (t *Tap) start() error {
	h, err := findHost(t.options.LoopbackPorts)
	if err != nil {
		return err
	}
	live, err := capture.Listen(t.options)
	if err != nil {
		return err
	}
	t.host.Store(h)
	t.readFrom(live)
	return nil
}

func (t *Tap) readFrom(live *capture.Live) {
	t.live, t.done = live, make(chan struct{})
	t.counted, t.status.WhyOff = capture.LiveStats{}, ""
	go t.read(live, t.done)
}

func (t *Tap) stop(why string) {
	t.status.WhyOff = why
	if t.live == nil {
		return
	}
	t.count()
	t.log.Info("packet capture has ended", "packets", t.counted.Packets, "dropped", t.counted.Dropped)
	t.host.Store(nil)
	t.closeLive()
}

func (t *Tap) closeLive() {
	_ = t.live.Close() // it was only read
	<-t.done
	t.live = nil
}

// Close stops the capture. No packets are delivered after it.
func (t *Tap) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stop("the gateway is stopping")
}

func (t *Tap) read(live *capture.Live, done chan<- struct{}) {
	defer close(done)
	var packets []flow.Packet
	collect := func(p *flow.Packet, direction capture.Direction) {
		if h := t.host.Load(); h != nil && h.genuine(p, direction) {
			packets = append(packets, *p)
		}
	}
	for {
		packets = packets[:0]
		if err := live.Read(collect); err != nil {
			if t.Capturing() && !errors.Is(err, os.ErrClosed) {
				t.log.Error("packet capture has stopped; connections and requests are still judged", "error", err)
			}
			return
		}
		t.deliver(packets)
	}
}

// Run follows the machine's interfaces and reports drops, until ctx ends.
func (t *Tap) Run(ctx context.Context) { store.Every(ctx, refreshInterval, t.refresh) }

func (t *Tap) refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live == nil {
		return
	}
	t.log.Failure("cannot follow the machine's interfaces", t.followMachine())
	t.count()
	if dropped := t.status.Dropped - t.reported; dropped > 0 {
		t.log.Warn("packets came faster than they could be judged, and some were not looked at",
			"dropped", dropped, "within", refreshInterval)
		t.reported += dropped
		t.log.Failure("cannot enlarge the capture's buffer", t.enlargeRing())
	}
}

// enlargeRing moves to a large ring, which most machines never need. The old one serves until the new one is ready.
func (t *Tap) enlargeRing() error {
	if t.options.LargeRing || budget.IsTight() {
		return nil
	}
	larger := t.options
	larger.LargeRing = true
	live, err := capture.Listen(larger)
	if err != nil {
		return err
	}
	t.options = larger
	t.count()
	t.closeLive()
	t.readFrom(live)
	return nil
}

// RingGrowth is how many bytes the ring has grown by.
func (t *Tap) RingGrowth() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live == nil || !t.options.LargeRing {
		return 0
	}
	return capture.LargeRingBytes - capture.SmallRingBytes
}

func (t *Tap) followMachine() error {
	h, err := findHost(t.options.LoopbackPorts)
	if err == nil {
		t.host.Store(h)
	}
	return errors.Join(err, t.live.Configure(t.options))
}

// Status returns the present state.
func (t *Tap) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.live != nil {
		t.count()
	}
	return t.status
}

func (t *Tap) count() {
	stats := t.live.Stats()
	t.status.Packets += stats.Packets - t.counted.Packets
	t.status.Dropped += stats.Dropped - t.counted.Dropped
	t.counted = stats
}
