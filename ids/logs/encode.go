package logs

import (
	"encoding/binary"
	"net/netip"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
)

// appendTo packs what the parsers fill in of a record, without its time. Only this process reads it back.
func (r *Record) appendTo(b []byte) []byte {
	if !r.IsFlow {
		e := &r.Exchange
		b = appendAddress(append(b, bits(false, e.Headers, e.ByScript, e.Refused, e.FailedSignIn)), e.Client)
		b = appendNumbers(b, uint64(e.Status), uint64(e.ReplySize), uint64(e.BodySize))
		for _, text := range textsOf(e) {
			b = appendNumbers(b, uint64(len(*text)))
		}
		for _, text := range textsOf(e) {
			b = append(b, *text...)
		}
		return b
	}
	f := &r.Flow
	b = appendAddress(appendAddress(append(b, bits(true, f.Completed, f.Flipped)), f.Src), f.Dst)
	b = appendNumbers(b, uint64(f.SrcPort), uint64(f.DstPort), uint64(f.Protocol), uint64(f.State), uint64(f.FirstFlags), uint64(f.Duration()))
	for _, s := range [...]*flow.Side{&f.Orig, &f.Resp} {
		b = appendNumbers(b, s.Packets, s.Bytes, s.FrameBytes, uint64(s.Flags), uint64(s.ZeroWindows))
	}
	return append(b, f.History()...)
}

// unpack undoes appendTo.
func (r *Record) unpack(at flow.Time, b []byte) {
	u := unpacker{packed: b, at: 1}
	bit := func(n int) bool { return b[0]>>n&1 != 0 }
	if !bit(0) {
		r.Time, r.IsFlow = at, false
		r.Exchange = ids.Exchange{
			Headers: bit(1), ByScript: bit(2), Refused: bit(3), FailedSignIn: bit(4),
			Client: u.address(), Status: int(u.number()), ReplySize: int64(u.number()), BodySize: int64(u.number()),
		}
		u.texts(textsOf(&r.Exchange))
		return
	}
	f := r.startFlow(at)
	f.Completed, f.Flipped = bit(1), bit(2)
	f.Endpoints = flow.Endpoints{Src: u.address(), Dst: u.address(), SrcPort: uint16(u.number()), DstPort: uint16(u.number()), Protocol: flow.Protocol(u.number())}
	f.State, f.FirstFlags, f.Last = flow.State(u.number()), flow.Flags(u.number()), at+flow.Time(u.number())
	for _, s := range [...]*flow.Side{&f.Orig, &f.Resp} {
		*s = flow.Side{Packets: u.number(), Bytes: u.number(), FrameBytes: u.number(), Flags: flow.Flags(u.number()), ZeroWindows: uint32(u.number())}
	}
	f.Restore(view(b[u.at:]))
}

const textCount = 10

func textsOf(e *ids.Exchange) [textCount]*string {
	return [...]*string{&e.Session, &e.Method, &e.Host, &e.Path, &e.Query, &e.Authorization, &e.ContentType, &e.Accept, &e.Agent, &e.User}
}

func bits(set ...bool) (packed byte) {
	for i, isSet := range set {
		if isSet {
			packed |= 1 << i
		}
	}
	return packed
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, n)
	}
	return b
}

func appendAddress(b []byte, address netip.Addr) []byte {
	b, _ = address.AppendBinary(append(b, byte(address.BitLen()/8))) // it cannot fail
	return b
}

type unpacker struct {
	packed []byte
	at     int
}

// number is binary.Uvarint without its checks, which lets it be inlined.
func (u *unpacker) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := u.packed[u.at]
		u.at++
		if n |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return n
		}
	}
}

func (u *unpacker) address() netip.Addr {
	size := int(u.number())
	address, _ := netip.AddrFromSlice(u.packed[u.at:][:size])
	u.at += size
	return address
}

// texts reads the sizes, and then all that is left as one string.
func (u *unpacker) texts(into [textCount]*string) {
	var sizes [textCount]uint64
	for i := range sizes {
		sizes[i] = u.number()
	}
	all := string(u.packed[u.at:])
	for i, size := range sizes {
		*into[i], all = all[:size], all[size:]
	}
}
