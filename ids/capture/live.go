package capture

import "errors"

// ErrUnavailable is wrapped by Listen's error when this process cannot capture at all.
var ErrUnavailable = errors.New("packet capture is unavailable")

// The memory for waiting packets, in bytes: about 50,000 of them, or 200,000 in a large ring.
const (
	SmallRingBytes = 8 << 20
	LargeRingBytes = 32 << 20
)

// Direction says which way a live packet went, as the kernel saw it. Unlike an address, it cannot be forged.
type Direction uint8

// The directions.
const (
	Inbound Direction = iota
	Outbound
	Loopback
)

// LiveOptions configure Listen.
type LiveOptions struct {
	// Interfaces names those to watch. If empty, all are, including any that appear later.
	Interfaces []string
	// LoopbackPorts are the only ports watched on loopback, where the rest is other programs' business.
	LoopbackPorts []uint16
	// LargeRing takes [LargeRingBytes], not [SmallRingBytes]. Only Listen reads it.
	LargeRing bool
}

// LiveStats count since Listen.
type LiveStats struct {
	Packets uint64 // that passed the filter
	Dropped uint64 // of those, lost because the ring was full
}
