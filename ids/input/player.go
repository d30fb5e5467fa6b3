package input

import (
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/internal/prefetch"
)

const (
	maxPlaying = 1 << 16
	maxStages  = 256
	// A flow that is not answered grows by the packets that the detector takes for one step.
	packetsPerStage = 8
	// A connection that has packets to spare speaks this often, so that a busy one never looks idle.
	turnEvery = 2 * time.Second
	// handshakePackets are those in which a client opens and closes a connection.
	handshakePackets = 4
	// firstID keeps these flows' numbers apart from those of the detector's table.
	firstID = 1 << 48
)

// player makes logged flows happen again. A record has only totals, so each flow grows evenly from its start to its end.
type player struct {
	playing playHeap
	spare   []*play
	started uint64

	shown   flow.Flow // the flow that was handed out last, as it stood then
	showing *play
}

// play is a flow in progress. A busy network has as many as there is room for, so it holds little beside the record.
type play struct {
	record        flow.Flow
	stage, stages uint32 // stage 0 is at the start, and the last one at the end
}

// due returns the time of the next stage of any flow.
func (p *player) due() flow.Time {
	if len(p.playing) == 0 {
		return never
	}
	return p.playing[0].due
}

func (p *player) isFull() bool { return len(p.playing) >= maxPlaying }

// start returns the flow as it was at its start.
func (p *player) start(record *flow.Flow) *flow.Flow {
	p.started++
	record.ID = firstID + p.started
	stages := stagesOf(record)
	if stages == 0 {
		record.Ending = flow.TimedOut
		return record
	}
	next := p.allocate()
	next.record, next.stage, next.stages = *record, 0, uint32(stages)
	p.playing.push(turn{next.timeOf(1), next})
	return p.show(next)
}

func stagesOf(f *flow.Flow) uint64 {
	packets := f.Orig.Packets
	if f.Flipped {
		packets = f.Resp.Packets
	}
	switch {
	case f.Completed:
		turns := min(uint64(f.Duration()/turnEvery), packets-min(packets, handshakePackets), f.Orig.Bytes)
		return min(max(1, turns), maxStages)
	case f.Orig.Packets > 0 && f.Resp.Packets > 0 && (f.Protocol == flow.UDP || f.Protocol == flow.TCP && f.Orig.Bytes > 0 && f.Resp.Bytes > 0):
		// It counts once, as answered.
		return 0
	}
	return min(packets/packetsPerStage, maxStages)
}

// advance returns the flow that is due next. If its time has not come, it ends now to make room.
func (p *player) advance(now flow.Time) *flow.Flow {
	first := p.playing[0]
	current, ending := first.play, flow.TimedOut
	current.stage++
	if now < first.due {
		current.stage, ending = current.stages, flow.Evicted
	}
	shown := p.show(current)
	if current.stage < current.stages {
		p.playing.replaceFirst(turn{current.timeOf(current.stage + 1), current})
	} else {
		shown.Ending = ending
		p.playing.pop()
		current.record.Slot, p.spare = nil, append(p.spare, current)
	}
	// The flow after the next is one of two.
	for i, soon := range p.playing[:min(len(p.playing), 3)] {
		if i == 0 {
			ids.Prefetch(&soon.play.record)
		} else {
			prefetch.Start(soon.play)
		}
	}
	return shown
}

func (p *player) allocate() *play {
	if len(p.spare) == 0 {
		return new(play)
	}
	last := len(p.spare) - 1
	spare := p.spare[last]
	p.spare = p.spare[:last]
	return spare
}

func (p *play) timeOf(stage uint32) flow.Time {
	f := &p.record
	if stage == p.stages {
		return f.Last
	}
	return f.Start + (f.Last-f.Start)/flow.Time(p.stages)*flow.Time(stage)
}

// show returns a flow as it stood at its present stage.
func (p *player) show(current *play) *flow.Flow {
	f := &p.shown
	if p.showing != nil { // what the detector has noted of the flow before must come back with its next stage
		p.showing.record.Slot = f.Slot
	}
	*f, p.showing = current.record, nil
	if current.stage == current.stages {
		return f
	}
	p.showing = current
	f.Last, f.Orig, f.Resp = current.timeOf(current.stage), current.share(&current.record.Orig), current.share(&current.record.Resp)
	if f.Completed {
		f.State = flow.S1
	}
	return f
}

func (p *play) share(total *flow.Side) flow.Side {
	stage, stages := uint64(p.stage), uint64(p.stages)
	part := func(n uint64) uint64 {
		if p.record.Completed { // its data begins at once, and is over before it closes
			return (n*(stage+1) + stages - 1) / stages
		}
		return max(n*stage/stages, n/max(1, total.Packets))
	}
	return flow.Side{
		Packets: part(total.Packets), Bytes: part(total.Bytes), FrameBytes: part(total.FrameBytes),
		Flags: total.Flags, Window: total.Window, ZeroWindows: total.ZeroWindows, DataPackets: total.DataPackets,
	}
}

type turn struct {
	due  flow.Time
	play *play
}

// playHeap is a binary heap with the earliest turn first. container/heap's calls would be most of the player's time.
type playHeap []turn

func (h *playHeap) push(t turn) {
	at := len(*h)
	*h = append(*h, t)
	for ; at > 0 && t.due < (*h)[(at-1)/2].due; at = (at - 1) / 2 {
		(*h)[at] = (*h)[(at-1)/2]
	}
	(*h)[at] = t
}

func (h *playHeap) pop() {
	last := (*h)[len(*h)-1]
	if *h = (*h)[:len(*h)-1]; len(*h) > 0 {
		h.replaceFirst(last)
	}
}

func (h playHeap) replaceFirst(t turn) {
	at := 0
	for child := 1; child < len(h); child = 2*at + 1 {
		if child+1 < len(h) { // the sign of the difference picks the earlier one without a branch
			child += int(uint64(h[child+1].due-h[child].due) >> 63)
		}
		if h[child].due >= t.due {
			break
		}
		h[at], at = h[child], child
	}
	h[at] = t
}
