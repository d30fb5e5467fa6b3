package capture

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

var (
	be             = binary.BigEndian
	le             = binary.LittleEndian
	client, server = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.1")
	epoch          = flow.At(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
)

func ipPacket(src, dst netip.Addr, protocol byte, payload []byte) []byte {
	if src.Is6() {
		return slices.Concat(be.AppendUint16([]byte{0x60, 0, 0, 0}, uint16(len(payload))), []byte{protocol, 64}, src.AsSlice(), dst.AsSlice(), payload)
	}
	return slices.Concat(be.AppendUint16([]byte{0x45, 0}, uint16(20+len(payload))), []byte{0, 7, 0, 0, 64, protocol, 0, 0}, src.AsSlice(), dst.AsSlice(), payload)
}

func tcpSegment(srcPort, dstPort uint16, flags flow.Flags, seq, ack uint32, payload int) []byte {
	header := be.AppendUint32(be.AppendUint32(be.AppendUint16(be.AppendUint16(nil, srcPort), dstPort), seq), ack)
	options := bytes.Repeat([]byte{1}, 40)
	return slices.Concat(header, []byte{15 << 4, byte(flags), 0x10, 0, 0, 0, 0, 0}, options, make([]byte, payload))
}

// conversation is a request of 300 bytes, sent twice, and a reply of 1200, as raw IP.
func conversation(client, server netip.Addr) [][]byte {
	up := func(flags flow.Flags, seq, ack uint32, n int) []byte {
		return ipPacket(client, server, 6, tcpSegment(40000, 443, flags, seq, ack, n))
	}
	down := func(flags flow.Flags, seq, ack uint32, n int) []byte {
		return ipPacket(server, client, 6, tcpSegment(443, 40000, flags, seq, ack, n))
	}
	return [][]byte{
		up(flow.SYN, 100, 0, 0), down(flow.SYN|flow.ACK, 500, 101, 0), up(flow.ACK, 101, 501, 300), up(flow.ACK, 101, 501, 300),
		down(flow.ACK, 501, 401, 1200), up(flow.FIN|flow.ACK, 401, 1701, 0), down(flow.FIN|flow.ACK, 1701, 402, 0),
	}
}

func zeros(n int) []byte { return make([]byte, n) }

func etherType(ip []byte) []byte {
	if ip[0]>>4 == 6 {
		return []byte{0x86, 0xdd}
	}
	return []byte{8, 0}
}

func ethernet(ip []byte) []byte { return slices.Concat(zeros(12), etherType(ip), ip) }

func prefixed(prefix string) func([]byte) []byte {
	return func(ip []byte) []byte { return slices.Concat([]byte(prefix), ip) }
}

func tagged(tags string) func([]byte) []byte {
	return func(ip []byte) []byte { return slices.Concat(zeros(12), []byte(tags), etherType(ip), ip) }
}

func tunnelled(protocol byte, header string, inner func([]byte) []byte) func([]byte) []byte {
	return func(ip []byte) []byte {
		return ipPacket(netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("10.0.0.2"), protocol, slices.Concat([]byte(header), inner(ip)))
	}
}

const macs = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var wrappings = map[string]struct {
	link LinkType
	wrap func(ip []byte) []byte
}{
	"raw":      {LinkRaw, prefixed("")},
	"Ethernet": {LinkEthernet, ethernet},
	"padded":   {LinkEthernet, func(ip []byte) []byte { return append(ethernet(ip), zeros(6)...) }},
	"VLAN":     {LinkEthernet, tagged("\x81\x00\x00\x05")},
	"QinQ":     {LinkEthernet, tagged("\x88\xa8\x00\x05\x81\x00\x00\x06")},
	"VN-Tag":   {LinkEthernet, tagged("\x89\x26\x00\x00\x00\x00")},
	"SNAP":     {LinkEthernet, tagged("\x05\xdc\xaa\xaa\x03\x00\x00\x00")},
	"MPLS":     {LinkEthernet, prefixed(macs + "\x88\x47\x00\x01\x00\x40\x00\x02\x01\x40")},
	"PPPoE":    {LinkEthernet, prefixed(macs + "\x88\x64\x11\x00\x00\x01\x00\x00\x00\x21")},
	"PPP":      {LinkPPP, prefixed("\xff\x03\x00\x21")},
	"null":     {LinkNull, prefixed("\x02\x00\x00\x00")},
	"SLL":      {LinkSLL, func(ip []byte) []byte { return slices.Concat(zeros(14), etherType(ip), ip) }},
	"SLL2":     {LinkSLL2, func(ip []byte) []byte { return slices.Concat(etherType(ip), zeros(18), ip) }},
	"IP in IP": {LinkRaw, tunnelled(4, "", prefixed(""))},
	"GRE":      {LinkRaw, tunnelled(47, "\x20\x00\x08\x00KEY.", prefixed(""))},
	"ERSPAN":   {LinkRaw, tunnelled(47, "\x10\x00\x88\xbeSEQ.12345678", ethernet)},
	"VXLAN":    {LinkRaw, tunnelled(17, "\xc0\x00\x12\xb5\x00\x00\x00\x00\x08\x00\x00\x00VNI\x00", ethernet)},
	"flannel":  {LinkRaw, tunnelled(17, "\xc0\x00\x21\x18\x00\x00\x00\x00\x08\x00\x00\x00VNI\x00", ethernet)},
	"Geneve":   {LinkRaw, tunnelled(17, "\xc0\x00\x17\xc1\x00\x00\x00\x00\x01\x00\x65\x58VNI\x00OPT.", ethernet)},
}

// frames wraps packets, a second apart, and cuts them to snap bytes.
func frames(wrapping string, snap int, packets [][]byte) (all []Frame) {
	for i, packet := range packets {
		data := wrappings[wrapping].wrap(packet)
		all = append(all, Frame{epoch.Add(time.Duration(i) * time.Second), wrappings[wrapping].link, data[:min(snap, len(data))], len(data)})
	}
	return all
}

func pcapFile(frames []Frame) []byte {
	var file bytes.Buffer
	w := NewWriter(&file, frames[0].Link)
	for i := range frames {
		_ = w.Write(&frames[i])
	}
	_ = w.Flush()
	return file.Bytes()
}

func block(kind uint32, body []byte, words ...uint32) []byte {
	var content []byte
	for _, word := range words {
		content = le.AppendUint32(content, word)
	}
	content = slices.Concat(content, body, zeros(-len(body)&3))
	length := le.AppendUint32(nil, uint32(12+len(content)))
	return slices.Concat(le.AppendUint32(nil, kind), length, content, length)
}

func sectionBlock() []byte { return block(blockSection, nil, 0x1a2b3c4d, 1, 1<<32-1, 1<<32-1) }

// pcapngFile gives each frame an interface of its own.
func pcapngFile(frames []Frame) []byte {
	file := sectionBlock()
	for i, f := range frames {
		micros := uint64(f.Time) / 1000
		file = slices.Concat(file, block(blockInterface, nil, uint32(f.Link), 0), block(0xbad, []byte("custom")),
			block(blockPacket, f.Data, uint32(i), uint32(micros>>32), uint32(micros), uint32(len(f.Data)), uint32(f.Length)))
	}
	return file
}
