package logs

import (
	"math"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// EVE counts whole frames. These are what Ethernet and TCP's timestamps take of each, and further options of a SYN.
const ethernetSize, timestampsSize, synOptionsSize = 14, 12, 8

const shortestFrame = 60

func (r *Reader) parseEVE(line *fastjson.Value, record *Record) Cause {
	r.isEVE = true
	if string(line.GetStringBytes("event_type")) != "flow" {
		return OtherEvent
	}
	counts, protocol := line.Get("flow"), r.text(line.Get("proto"))
	if counts == nil || protocol == "" || !counts.Exists("pkts_toserver") {
		return MissingFields
	}
	start, startOK := r.clock.parse(r.text(counts.Get("start")))
	end, endOK := r.clock.parse(r.text(counts.Get("end")))
	if !startOK || !endOK {
		return BadTime
	}
	f := record.startFlow(start)
	f.Last = max(start, end)
	var srcOK, dstOK bool
	f.Src, srcOK = parseAddress(r.text(line.Get("src_ip")))
	f.Dst, dstOK = parseAddress(r.text(line.Get("dest_ip")))
	if !srcOK || !dstOK {
		return BadAddress
	}
	var known bool
	f.Protocol, known = protocolNamed(protocol, f, 0)
	if !known {
		return BadProtocol
	}

	var n numbers
	if f.Protocol.IsICMP() {
		f.SrcPort, f.DstPort = uint16(n.get(line, "icmp_type", math.MaxUint8)), uint16(n.get(line, "icmp_code", math.MaxUint8))
		if reply, paired := flow.ICMPCounterpart(f.Protocol, f.SrcPort); paired {
			f.DstPort = reply
		}
	} else {
		f.SrcPort, f.DstPort = uint16(n.get(line, "src_port", math.MaxUint16)), uint16(n.get(line, "dest_port", math.MaxUint16))
	}
	f.Orig = flow.Side{Packets: n.get(counts, "pkts_toserver", maxCount), FrameBytes: n.get(counts, "bytes_toserver", maxCount)}
	f.Resp = flow.Side{Packets: n.get(counts, "pkts_toclient", maxCount), FrameBytes: n.get(counts, "bytes_toclient", maxCount)}
	if n.invalid {
		return BadNumber
	}
	f.Flipped = f.Orig.Packets == 0 && f.Resp.Packets > 0
	f.Orig.Bytes, f.Resp.Bytes = payloadOf(f, &f.Orig), payloadOf(f, &f.Resp)

	switch {
	case f.Protocol == flow.TCP:
		if !readFlags(f, line.Get("tcp")) {
			guessFlags(f, string(counts.GetStringBytes("state")))
		}
		applyFlags(f)
	case f.Protocol == flow.UDP && f.Resp.Packets == 0:
		f.State = flow.S0
	case f.Protocol == flow.UDP:
		f.State = flow.SF
	}
	f.Orig.Packets = max(f.Orig.Packets, 1-min(1, f.Resp.Packets))
	f.Restore("")
	return read
}

func payloadOf(f *flow.Flow, side *flow.Side) uint64 {
	headers := side.Packets * (ethernetSize + headerSize(f))
	if f.Protocol == flow.TCP {
		headers += side.Packets*timestampsSize + synOptionsSize
	}
	return side.FrameBytes - min(headers, side.FrameBytes)
}

// readFlags reads all the flags that each side has set, and reports whether the record has them.
func readFlags(f *flow.Flow, tcp *fastjson.Value) bool {
	toServer, err := strconv.ParseUint(string(tcp.GetStringBytes("tcp_flags_ts")), 16, 8)
	toClient, _ := strconv.ParseUint(string(tcp.GetStringBytes("tcp_flags_tc")), 16, 8)
	f.Orig.Flags, f.Resp.Flags = flow.Flags(toServer), flow.Flags(toClient)
	// Suricata notes no flags of a flow that began without a SYN.
	if err == nil && toServer == 0 && toClient == 0 {
		f.Orig.Flags = flow.ACK
		// A reset has no options and no data, though Ethernet pads it.
		bare := max(shortestFrame, ethernetSize+headerSize(f))
		if f.Orig.Bytes == 0 && f.Resp.Packets == f.Orig.Packets && f.Resp.FrameBytes <= f.Resp.Packets*bare {
			f.Resp.Flags = flow.RST
		}
	}
	return err == nil
}

// guessFlags goes by the state and the counts.
func guessFlags(f *flow.Flow, state string) {
	f.Orig.Flags = flow.SYN
	switch empty := f.Orig.Bytes+f.Resp.Bytes == 0; {
	case f.Resp.Packets == 0 && f.Orig.Bytes > 0:
		f.Orig.Flags |= flow.ACK | flow.PSH
	case f.Resp.Packets == 0:
	case state == "new":
		f.Resp.Flags = flow.SYN | flow.ACK
	case state == "closed" && empty && f.Orig.Packets == 1:
		f.Resp.Flags = flow.RST | flow.ACK
	case state == "closed" && empty && f.Orig.Packets == 2:
		f.Orig.Flags, f.Resp.Flags = flow.SYN|flow.RST, flow.SYN|flow.ACK
	case state == "closed":
		f.Orig.Flags, f.Resp.Flags = flow.SYN|flow.ACK|flow.PSH|flow.FIN, flow.SYN|flow.ACK|flow.PSH|flow.FIN
	default:
		f.Orig.Flags, f.Resp.Flags = flow.SYN|flow.ACK|flow.PSH, flow.SYN|flow.ACK|flow.PSH
	}
}

// applyFlags works out Zeek's state from the flags that each side has set.
func applyFlags(f *flow.Flow) {
	orig, resp := f.Orig.Flags, f.Resp.Flags
	opened, accepted := orig&flow.SYN != 0, resp&flow.SYN != 0
	f.Completed = opened && accepted && orig&flow.ACK != 0 && (orig&flow.RST == 0 || f.Orig.Packets > 2)
	switch {
	case f.Flipped:
		f.FirstFlags = resp
	case opened && (orig&flow.ACK == 0 || f.Orig.Packets > 1):
		f.FirstFlags = flow.SYN
	default:
		f.FirstFlags = orig
	}
	switch {
	case opened && !accepted && resp&flow.RST != 0:
		f.State = flow.REJ
	case orig&resp&flow.FIN != 0:
		f.State = flow.SF
	case !opened && resp&flow.RST != 0:
		f.State = flow.RSTRH
	case resp&flow.RST != 0:
		f.State = flow.RSTR
	case accepted && orig&flow.RST != 0:
		f.State = flow.RSTO
	case opened && orig&flow.RST != 0:
		f.State = flow.RSTOS0
	case !accepted && orig&flow.FIN != 0:
		f.State = flow.SH
	case f.FirstFlags == flow.SYN && !accepted:
		f.State = flow.S0
	case !opened || !accepted:
		f.State = flow.OTH
	case orig&flow.FIN != 0:
		f.State = flow.S2
	case resp&flow.FIN != 0:
		f.State = flow.S3
	default:
		f.State = flow.S1
	}
}
