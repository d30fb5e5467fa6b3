package guard

import (
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const forever = math.MaxInt64

// ban is what enforcement needs of a stored ban.
type ban struct {
	expires int64 // Unix milliseconds
	manual  bool
}

// network is a prefix without pointers, so that the collector need not walk a million of them.
type network struct {
	high, low uint64
	length
}

type length struct {
	bits uint8 // out of 128, with IPv4 mapped
	is4  bool
}

func (l length) of(addr netip.Addr) network {
	b := addr.As16()
	high, low := binary.BigEndian.Uint64(b[:8]), binary.BigEndian.Uint64(b[8:])
	return network{high &^ (math.MaxUint64 >> l.bits), low &^ (math.MaxUint64 >> (max(l.bits, 64) - 64)), l}
}

func networkOf(prefix netip.Prefix) network {
	bits := prefix.Bits() + 128 - prefix.Addr().BitLen()
	return length{uint8(bits), bits >= 96 && prefix.Addr().Unmap().Is4()}.of(prefix.Addr())
}

func (n network) prefix() netip.Prefix {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:8], n.high)
	binary.BigEndian.PutUint64(b[8:], n.low)
	if n.is4 {
		return netip.PrefixFrom(netip.AddrFrom16(b).Unmap(), int(n.bits)-96)
	}
	return netip.PrefixFrom(netip.AddrFrom16(b), int(n.bits))
}

// banSet holds the bans in force. A lookup costs one probe for each prefix length in use,
// however many bans there are.
type banSet struct {
	size atomic.Int64

	mu sync.RWMutex
	banTable
}

type banTable struct {
	bans       map[network]ban
	lengths    []length
	nextExpiry int64
}

func (t *banTable) put(n network, b ban) {
	if t.bans == nil {
		t.bans, t.nextExpiry = map[network]ban{}, forever
	}
	if !slices.Contains(t.lengths, n.length) {
		t.lengths = append(t.lengths, n.length)
	}
	t.bans[n], t.nextExpiry = b, min(t.nextExpiry, b.expires)
}

func (s *banSet) change(edit func(*banTable)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.banTable)
	s.size.Store(int64(len(s.bans)))
}

// find reports whether any ban in force covers addr, and whether an admin's does.
func (s *banSet) find(addr netip.Addr) (banned, manual bool) {
	if s.size.Load() == 0 || !addr.IsValid() {
		return false, false
	}
	is4 := addr.Unmap().Is4()
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, l := range s.lengths {
		if l.is4 != is4 {
			continue
		}
		if b, ok := s.bans[l.of(addr)]; ok && b.expires > time.Now().UnixMilli() {
			banned, manual = true, manual || b.manual
		}
	}
	return banned, manual
}

func (s *banSet) get(n network) (ban, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	b, ok := s.bans[n]
	return b, ok
}

// each visits the bans, and lets a waiting change in now and then so that requests are not held up behind it.
func (s *banSet) each(visit func(network, ban)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	visited := 0
	for n, b := range s.bans {
		visit(n, b)
		if visited++; visited%1024 == 0 {
			s.mu.RUnlock()
			s.mu.RLock()
		}
	}
}

// expire removes and returns the bans that have run out.
func (s *banSet) expire(now int64) (expired []network) {
	due := false
	s.change(func(t *banTable) {
		if due = t.nextExpiry <= now; due {
			t.nextExpiry = forever
		}
	})
	if !due {
		return nil
	}
	next := int64(forever)
	s.each(func(n network, b ban) {
		if b.expires <= now {
			expired = append(expired, n)
		} else {
			next = min(next, b.expires)
		}
	})
	s.change(func(t *banTable) { t.nextExpiry = min(t.nextExpiry, next) })
	for batch := range slices.Chunk(expired, 1024) {
		s.change(func(t *banTable) {
			for _, n := range batch {
				if t.bans[n].expires <= now {
					delete(t.bans, n)
				}
			}
		})
	}
	return expired
}
