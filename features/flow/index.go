package flow

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
)

// index finds a flow from a packet in either direction with one lookup, which a built-in map cannot.
// Its hash is keyed, so that a sender cannot aim at one bucket.
type index struct {
	buckets []*Flow
	keys    [4]uint64
}

func newIndex(random func() uint64) index {
	return index{make([]*Flow, 64), [4]uint64{random(), random(), random(), random()}}
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// Halves returns an address as two numbers, with IPv4 mapped.
func Halves(addr netip.Addr) (high, low uint64) {
	bytes := addr.As16()
	return binary.BigEndian.Uint64(bytes[:8]), binary.BigEndian.Uint64(bytes[8:])
}

func (x *index) hashEnd(addr netip.Addr, port uint16) uint64 {
	high, low := Halves(addr)
	return mix(mix(high^x.keys[0], low^x.keys[1])^uint64(port), x.keys[2])
}

func (x *index) hash(e *Endpoints) uint32 {
	return uint32(mix(x.hashEnd(e.Src, e.SrcPort)+x.hashEnd(e.Dst, e.DstPort)+uint64(e.Protocol), x.keys[3]))
}

func (x *index) bucket(hash uint32) **Flow { return &x.buckets[int(hash)&(len(x.buckets)-1)] }

func (x *index) find(e *Endpoints, hash uint32) (f *Flow, fromOrig bool) {
	for f = *x.bucket(hash); f != nil; f = f.chain {
		switch {
		case f.Protocol != e.Protocol:
		case f.SrcPort == e.SrcPort && f.DstPort == e.DstPort && f.Src == e.Src && f.Dst == e.Dst:
			return f, true
		case f.SrcPort == e.DstPort && f.DstPort == e.SrcPort && f.Src == e.Dst && f.Dst == e.Src:
			return f, false
		}
	}
	return nil, false
}

// insert adds f, which makes size flows in all.
func (x *index) insert(f *Flow, size int) {
	if old := x.buckets; 2*size > len(old) {
		x.buckets = make([]*Flow, 4*len(old))
		for _, moved := range old {
			for moved != nil {
				next := moved.chain
				x.link(moved)
				moved = next
			}
		}
	}
	x.link(f)
}

func (x *index) link(f *Flow) {
	head := x.bucket(f.hash)
	f.chain, *head = *head, f
}

func (x *index) remove(f *Flow) {
	link := x.bucket(f.hash)
	for *link != f {
		link = &(*link).chain
	}
	*link = f.chain
}

// queue lists flows by their latest packet.
type queue struct{ oldest, newest *Flow }

func (q *queue) push(f *Flow) {
	f.older, f.newer = q.newest, nil
	if q.newest == nil {
		q.oldest = f
	} else {
		q.newest.newer = f
	}
	q.newest = f
}

func (q *queue) remove(f *Flow) {
	if f.older == nil {
		q.oldest = f.newer
	} else {
		f.older.newer = f.newer
	}
	if f.newer == nil {
		q.newest = f.older
	} else {
		f.newer.older = f.older
	}
}
