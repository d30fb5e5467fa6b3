package guard

import (
	"github.com/sallyport-gateway/sallyport/gateway/config"
)

// Where the first door gets its flows.
const (
	SourceCapture = "capture" // packets, as well as connections and requests
	SourceSockets = "sockets" // only connections and requests
	SourceNone    = "none"
)

// Status is what the guard is doing, with its counts since the start.
type Status struct {
	Mode   string `json:"mode"`
	Source string `json:"source"`
	// WhyNoCapture is set when Source is SourceSockets.
	WhyNoCapture string `json:"why_no_capture,omitempty"`
	KernelBans   bool   `json:"kernel_bans"`

	ActiveBans   int `json:"active_bans"`
	ListedRanges int `json:"listed_ranges"` // of the block lists
	ActiveAlerts int `json:"active_alerts"`
	OpenFlows    int `json:"open_flows"`

	Verdicts           uint64 `json:"verdicts"` // sequences scored
	Alerts             uint64 `json:"alerts"`
	Bans               uint64 `json:"bans"` // automatic ones
	Suspensions        uint64 `json:"suspensions"`
	StepUps            uint64 `json:"step_ups"`
	RefusedConnections uint64 `json:"refused_connections"` // at accept, or closed later
	RefusedRequests    uint64 `json:"refused_requests"`

	Packets        uint64 `json:"packets"`
	PacketsDropped uint64 `json:"packets_dropped"` // because the capture ring was full
	Flows          uint64 `json:"flows"`
	FlowsEvicted   uint64 `json:"flows_evicted"`
	SourcesEvicted uint64 `json:"sources_evicted"`
	EventsDropped  uint64 `json:"events_dropped"` // connections, requests and alerts that found a queue full
}

// Status returns the present state.
func (g *Guard) Status() Status {
	cfg, captured := g.config.Load(), g.tap.Status()
	s := Status{
		Mode: cfg.IDS.Mode, Source: SourceNone, KernelBans: cfg.IDS.KernelBans, ActiveBans: g.bans.Len(), ListedRanges: g.bans.ListedRanges(),
		RefusedConnections: g.refusedConnections.Load(), RefusedRequests: g.refusedRequests.Load(),
		Packets: captured.Packets, PacketsDropped: captured.Dropped,
	}
	if captured.WhyOff == "" {
		s.Source = SourceCapture
	} else if cfg.IDS.Mode != config.ModeOff {
		s.Source, s.WhyNoCapture = SourceSockets, captured.WhyOff
	}
	g.judge.addCounts(&s)
	return s
}

// RingGrowth is how many bytes the capture's ring has grown by. They lie outside the heap.
func (g *Guard) RingGrowth() int64 { return g.tap.RingGrowth() }

func (j *judge) addCounts(s *Status) {
	j.mu.Lock()
	defer j.mu.Unlock()
	stats, r := j.detector.Stats(), j.responder
	s.Verdicts, s.Alerts, s.SourcesEvicted = uint64(stats.Looks), uint64(stats.Alerts), uint64(stats.TracksEvicted)
	s.OpenFlows, s.Flows, s.FlowsEvicted = stats.Table.Open, stats.Table.Flows, stats.Table.Evicted
	s.ActiveAlerts, s.Bans, s.Suspensions, s.StepUps = len(r.open), r.newBans, r.suspensions, r.stepUps
	s.EventsDropped = j.events.dropped.Load() + r.recorder.dropped.Load() + r.notStored + uint64(stats.AlertsDropped)
}
