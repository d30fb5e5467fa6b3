package flow

import "time"

// State is Zeek's conn_state.
type State uint8

// The states. NSL-KDD's flag column has all but the last two.
const (
	OTH    State = iota // no SYN seen, or not TCP or UDP
	S0                  // unanswered
	S1                  // SYN answered, not closed; see Flow.Completed
	S2                  // closed only by the originator
	S3                  // closed only by the responder
	SF                  // closed by both; for UDP, answered
	REJ                 // SYN answered by RST
	RSTO                // reset by the originator
	RSTR                // reset by the responder
	RSTOS0              // SYN, then RST, with no answer
	SH                  // FIN from the originator, with no SYN-ACK
	SHR                 // FIN from the responder, with no SYN
	RSTRH               // RST from the responder, with no SYN
)

var stateNames = [...]string{"OTH", "S0", "S1", "S2", "S3", "SF", "REJ", "RSTO", "RSTR", "RSTOS0", "SH", "SHR", "RSTRH"}

func (s State) String() string { return stateNames[s] }

// IsSYNError reports whether NSL-KDD's serror rates count the state.
func (s State) IsSYNError() bool { return s == S0 || s == S1 || s == S2 || s == S3 || s == SH }

// IsRejectError reports whether NSL-KDD's rerror rates count the state.
func (s State) IsRejectError() bool { return s == REJ || s == RSTO || s == RSTR || s == RSTOS0 }

// Ending says why a flow left its table.
type Ending uint8

// The endings.
const (
	Open     Ending = iota // it has not
	TimedOut               // closed a little while ago, or idle for too long
	Reused                 // a new connection took its ports
	Evicted                // the table was full
	Flushed                // the input ended, or its clock was set back
)

// Side is what one end of a flow has sent.
type Side struct {
	Packets     uint64
	Bytes       uint64 // payload; for TCP the span of sequence numbers, so a retransmission counts once
	FrameBytes  uint64
	DataPackets uint32 // packets with payload
	Retransmits uint32
	Advances    uint32 // TCP packets that carried on from the one before, while the other end had sent none
	ZeroWindows uint32 // times it told its peer to stop sending
	Window      uint16 // the latest that it advertised, unscaled
	Flags       Flags  // every TCP flag that it has set

	tcp tcpSide
}

// Flow is one conversation. Src is the originator, and Dst the responder.
// A Table reuses a flow's memory once its Ended hook returns.
type Flow struct {
	Endpoints

	ID          uint64 // counts up from 1 in each table
	Start, Last Time   // of the first and the latest packet
	Orig, Resp  Side

	State      State
	Ending     Ending
	FirstFlags Flags // of the first packet
	// Completed says that the originator sent a SYN and then acknowledged the sequence number
	// that the responder chose, which nobody can do from a forged address without seeing the reply.
	Completed bool
	// Flipped says that the first packet seen came from the responder.
	Flipped bool
	// Unreachable says that an ICMP error came back.
	Unreachable bool
	// Alerted is for the detector to set on a flow that is part of an attack.
	Alerted bool

	Urgent         uint32 // packets with URG
	Fragments      uint32
	WrongFragments uint32

	// Slot holds the detector's own state.
	Slot any

	history    [22]byte
	historyLen uint8
	queue      queueID
	straySYN   bool // a SYN with another sequence number came while the connection was open
	straySeq   uint32
	hash       uint32
	touched    Time
	older      *Flow // in its queue, or in the list of free flows
	newer      *Flow
}

// Clone returns a copy that outlives the flow's place in its table.
func (f *Flow) Clone() *Flow {
	clone := *f
	clone.older, clone.newer = nil, nil
	return &clone
}

// Duration is the time from the first packet to the latest.
func (f *Flow) Duration() time.Duration { return f.Last.Sub(f.Start) }

// History returns Zeek's history: a letter for each kind of packet when first seen, in capitals for the originator.
func (f *Flow) History() string { return string(f.history[:f.historyLen]) }

// Closed reports whether a TCP connection was reset, or closed by both ends.
// It stays in its table a little longer, to take in the last packets.
func (f *Flow) Closed() bool {
	orig, resp := f.Orig.tcp.state, f.Resp.tcp.state
	return orig == reset || resp == reset || orig == closed && resp == closed
}

// IsICMPError reports whether the flow is made of complaints about other packets, so that
// its originator is reacting and not acting.
func (f *Flow) IsICMPError() bool {
	switch f.Protocol {
	case ICMP:
		return f.SrcPort == 3 || f.SrcPort == 4 || f.SrcPort == 5 || f.SrcPort == 11 || f.SrcPort == 12
	case ICMPv6:
		return f.SrcPort < 128
	}
	return false
}

// Flag returns the state as NSL-KDD's flag column has it.
func (f *Flow) Flag() State {
	switch {
	case f.Protocol != TCP:
		return SF
	case f.State == SHR || f.State == RSTRH:
		return OTH
	}
	return f.State
}

// LiveFlag is Flag, except that a completed connection is no SYN error merely for being still open.
func (f *Flow) LiveFlag() State {
	if f.Completed && f.State.IsSYNError() {
		return SF
	}
	return f.Flag()
}

func (f *Flow) note(letter byte, fromOrig bool) {
	if !fromOrig {
		letter += 'a' - 'A'
	}
	if int(f.historyLen) < len(f.history) {
		f.history[f.historyLen] = letter
		f.historyLen++
	}
}

// add counts a packet, unless it is a stray that only shares the flow's ports.
func (f *Flow) add(p *Packet, fromOrig bool) {
	from, to := &f.Orig, &f.Resp
	if !fromOrig {
		from, to = to, from
	}
	switch f.Protocol {
	case TCP:
		if !f.addSegment(p, from, to, fromOrig) {
			return
		}
	case UDP:
		if from.Packets == 0 {
			f.note('D', fromOrig)
		}
		f.State = SF
		if fromOrig && to.Packets == 0 {
			f.State = S0
		}
		from.Bytes += uint64(p.Payload)
	case ICMP, ICMPv6:
		from.Bytes += uint64(p.Payload)
	}
	f.Last = max(f.Last, p.Time)
	from.Packets += uint64(max(1, p.Fragments))
	from.FrameBytes += uint64(p.Length)
	if p.Payload > 0 {
		from.DataPackets++
	}
	f.Fragments += uint32(p.Fragments)
	f.WrongFragments += uint32(p.WrongFragments)
}
