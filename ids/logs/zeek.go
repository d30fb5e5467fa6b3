package logs

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// The fields of conn.log that are read. A log must have all up to zeekState.
const (
	zeekTime = iota
	zeekOrigHost
	zeekOrigPort
	zeekRespHost
	zeekRespPort
	zeekProtocol
	zeekState
	zeekDuration
	zeekOrigBytes
	zeekRespBytes
	zeekHistory
	zeekOrigPackets
	zeekRespPackets
	zeekOrigIPBytes
	zeekRespIPBytes
	zeekIPProtocol
	zeekUnused
)

// zeekField also knows the names with "_" for ".", as Corelight's sensors and many shippers write them.
func zeekField(name string) int {
	switch name {
	case "ts":
		return zeekTime
	case "id.orig_h", "id_orig_h":
		return zeekOrigHost
	case "id.orig_p", "id_orig_p":
		return zeekOrigPort
	case "id.resp_h", "id_resp_h":
		return zeekRespHost
	case "id.resp_p", "id_resp_p":
		return zeekRespPort
	case "proto":
		return zeekProtocol
	case "conn_state":
		return zeekState
	case "duration":
		return zeekDuration
	case "orig_bytes":
		return zeekOrigBytes
	case "resp_bytes":
		return zeekRespBytes
	case "history":
		return zeekHistory
	case "orig_pkts":
		return zeekOrigPackets
	case "resp_pkts":
		return zeekRespPackets
	case "orig_ip_bytes":
		return zeekOrigIPBytes
	case "resp_ip_bytes":
		return zeekRespIPBytes
	case "ip_proto":
		return zeekIPProtocol
	}
	return zeekUnused
}

// zeekRow holds one line's fields as text.
type zeekRow [zeekUnused + 1]string

// zeekColumns is what the latest header said.
type zeekColumns struct {
	count            int // 0 unless the header is a conn.log's
	fields           []int
	separator, unset string
	row              zeekRow
}

// readHeader reports whether a line is a comment or a header, which may also be as zeek-cut -m writes it.
func (c *zeekColumns) readHeader(line string) bool {
	if line[0] != '#' {
		return c.count == 0 && strings.Contains(line, "conn_state") && c.setFields(line, "\t")
	}
	if names, found := strings.CutPrefix(line, "#fields"); found && names != "" {
		c.setFields(names[1:], names[:1])
	}
	if unset, found := strings.CutPrefix(line, "#unset_field"); found && unset != "" {
		c.unset = strings.Clone(unset[1:])
	}
	return true
}

func (c *zeekColumns) setFields(names, separator string) bool {
	c.count, c.fields, c.separator = 0, nil, strings.Clone(separator)
	var has [zeekUnused + 1]bool
	for name := range strings.SplitSeq(strings.TrimRight(names, separator), separator) {
		field := zeekField(strings.ToLower(trimCell(name)))
		c.fields, has[field] = append(c.fields, field), true
	}
	for field := range zeekState + 1 {
		if !has[field] {
			return false
		}
	}
	c.count = len(c.fields)
	return true
}

// trimCell takes off what a spreadsheet adds.
func trimCell(cell string) string {
	isPlain := func(c byte) bool { return '"' < c && c < utf8.RuneSelf }
	if cell == "" || isPlain(cell[0]) && isPlain(cell[len(cell)-1]) {
		return cell
	}
	cell = strings.TrimSpace(cell)
	if len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
		return cell[1 : len(cell)-1]
	}
	return cell
}

func (c *zeekColumns) fits(line string) bool {
	return c.count > 0 && strings.Contains(line, c.separator)
}

// split returns nil if the line has fewer columns than the header, since its last may be cut too.
func (c *zeekColumns) split(line string) *zeekRow {
	c.row = zeekRow{}
	start, separator := 0, c.separator[0]
	for _, field := range c.fields {
		if start > len(line) {
			return nil
		}
		end := start
		for end < len(line) && line[end] != separator { // cells are too short for a call to pay
			end++
		}
		if value := line[start:end]; field != zeekUnused && value != c.unset {
			c.row[field] = trimCell(value)
		}
		start = end + 1
	}
	return &c.row
}

func (r *Reader) parseZeek(row *zeekRow, record *Record) Cause {
	if row == nil || isUnset(row[zeekProtocol]) {
		return MissingFields
	}
	start, ok := r.clock.parse(row[zeekTime])
	if !ok {
		return BadTime
	}
	f := record.startFlow(start)
	var srcOK, dstOK bool
	f.Src, srcOK = parseAddress(row[zeekOrigHost])
	f.Dst, dstOK = parseAddress(row[zeekRespHost])
	if !srcOK || !dstOK {
		return BadAddress
	}
	f.State, ok = flow.ParseState(row[zeekState])
	if !ok {
		return BadState
	}

	valid := true
	count := func(field int, limit uint64) uint64 {
		n, ok := parseCount(row[field], limit)
		valid = valid && ok
		return n
	}
	f.SrcPort, f.DstPort = uint16(count(zeekOrigPort, math.MaxUint16)), uint16(count(zeekRespPort, math.MaxUint16))
	f.Orig = flow.Side{Packets: count(zeekOrigPackets, maxCount), Bytes: count(zeekOrigBytes, maxCount), FrameBytes: count(zeekOrigIPBytes, maxCount)}
	f.Resp = flow.Side{Packets: count(zeekRespPackets, maxCount), Bytes: count(zeekRespBytes, maxCount), FrameBytes: count(zeekRespIPBytes, maxCount)}
	f.Protocol, ok = protocolNamed(row[zeekProtocol], f, flow.Protocol(count(zeekIPProtocol, math.MaxUint16)))
	if !ok {
		return BadProtocol
	}
	if !isUnset(row[zeekDuration]) {
		duration, ok := parseSeconds(row[zeekDuration], false)
		f.Last, valid = start.Add(duration), valid && ok
	}
	if !valid {
		return BadNumber
	}

	history := row[zeekHistory]
	if isUnset(history) {
		history = ""
	}
	applyHistory(f, history)
	fillIn(f)
	f.Restore(history)
	return read
}

// usualHistory stands in where a log has only the state.
func usualHistory(f *flow.Flow) string {
	switch {
	case f.Protocol == flow.UDP && f.State == flow.SF:
		return "Dd"
	case f.Protocol != flow.TCP:
		return ""
	case f.State == flow.OTH && f.Orig.Bytes+f.Resp.Bytes == 0 && f.Resp.Packets == 0:
		return ""
	case f.State == flow.S1 && f.Orig.Packets == 1:
		return "Sh"
	case f.State == flow.RSTO && f.Orig.Bytes+f.Resp.Bytes == 0 && f.Orig.Packets <= 2:
		return "ShR"
	}
	return [...]string{
		flow.OTH: "Aa", flow.S0: "S", flow.S1: "ShA", flow.S2: "ShAF", flow.S3: "ShAf", flow.SF: "ShAFf", flow.REJ: "Sr",
		flow.RSTO: "ShAR", flow.RSTR: "ShAr", flow.RSTOS0: "SR", flow.SH: "F", flow.SHR: "f", flow.RSTRH: "r",
	}[f.State]
}

// letterFlags are the flags of the packet that each letter of a history most often stands for.
var letterFlags = [256]flow.Flags{
	'S': flow.SYN, 'H': flow.SYN | flow.ACK, 'A': flow.ACK, 'D': flow.ACK | flow.PSH, 'F': flow.FIN | flow.ACK,
	'R': flow.RST, 'I': flow.FIN | flow.RST, 'Q': flow.SYN | flow.FIN,
}

// applyHistory works out who spoke first and with what, and whether a handshake was completed.
func applyHistory(f *flow.Flow, history string) {
	if history == "" {
		history = usualHistory(f)
	}
	f.Flipped = strings.HasPrefix(history, "^")
	accepted, first := false, true
	for _, letter := range []byte(history) {
		upper, side := letter&^0x20, &f.Orig
		if letter != upper {
			side = &f.Resp
		}
		flags := letterFlags[upper]
		if flags == 0 && upper != 'C' {
			continue
		}
		side.Packets = max(side.Packets, 1)
		if first {
			f.FirstFlags, f.Flipped, first = flags, side == &f.Resp, false
		}
		side.Flags |= flags
		accepted = accepted || letter == 'h'
		if accepted && f.Orig.Flags&(flow.SYN|flow.RST) == flow.SYN && side == &f.Orig && flags&(flow.SYN|flow.ACK) == flow.ACK {
			f.Completed = true
		}
	}
	// On a host that leaves checksums to its network card, Zeek drops the host's own packets and notes only "C".
	if strings.Contains(history, "C") && f.Orig.Flags&flow.SYN == 0 {
		f.Flipped, f.FirstFlags = false, flow.SYN
		f.Completed = accepted && f.Resp.Flags&(flow.PSH|flow.FIN) != 0
	}
	if strings.Contains(history, "W") {
		f.Orig.ZeroWindows = 1
	}
}
