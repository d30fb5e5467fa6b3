package logs

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// otherProtocol is IANA's reserved number, for a protocol that a log does not name.
const otherProtocol flow.Protocol = 255

func (r *Record) startFlow(start flow.Time) *flow.Flow {
	r.Time, r.IsFlow = start, true
	r.Flow = flow.Flow{Start: start, Last: start}
	return &r.Flow
}

// protocolNamed reads Zeek's and Suricata's names. number is what the log says beside the name, or 0.
func protocolNamed(name string, f *flow.Flow, number flow.Protocol) (flow.Protocol, bool) {
	switch name {
	case "tcp", "TCP":
		return flow.TCP, true
	case "udp", "UDP":
		return flow.UDP, true
	}
	name = strings.ToLower(strings.TrimSpace(name))
	protocol, known := protocols[name]
	switch {
	case !known:
		n, err := strconv.ParseUint(name, 10, 8)
		return flow.Protocol(n), err == nil
	case protocol == flow.ICMP && f.Src.Is6():
		return flow.ICMPv6, true
	case protocol == otherProtocol:
		return cmp.Or(number, otherProtocol), true
	}
	return protocol, true
}

var protocols = map[string]flow.Protocol{
	"icmp": flow.ICMP, "igmp": 2, "tcp": flow.TCP, "udp": flow.UDP, "ipv6": 41, "gre": 47, "esp": 50, "ah": 51, "ipv6-icmp": flow.ICMPv6,
	"ospfigp": 89, "pim": 103, "vrrp": 112, "sctp": 132, "unknown_transport": otherProtocol,
}

// headerSize is the least that the IP and transport headers of one of the flow's packets take.
func headerSize(f *flow.Flow) uint64 {
	size := uint64(20 + 8)
	if f.Protocol == flow.TCP {
		size = 20 + 20
	}
	if f.Src.Is6() {
		size += 20
	}
	return size
}

// fillIn supplies the counts that a log leaves out.
func fillIn(f *flow.Flow) {
	if f.Orig.Packets+f.Resp.Packets == 0 {
		f.Orig.Packets = 1
	}
	if f.Protocol != flow.TCP {
		f.FirstFlags, f.Orig.Flags, f.Resp.Flags, f.Completed = 0, 0, 0, false
	}
	for _, side := range [...]*flow.Side{&f.Orig, &f.Resp} {
		headers := side.Packets * headerSize(f)
		if side.FrameBytes == 0 {
			side.FrameBytes = headers + side.Bytes
		}
		// Zeek gives no payload size for a flow of one packet.
		if side.Bytes == 0 && f.Protocol != flow.TCP {
			side.Bytes = side.FrameBytes - min(headers, side.FrameBytes)
		}
	}
}
