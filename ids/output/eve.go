package output

import (
	"encoding/json"
	"io"
	"net/netip"
	"strconv"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
)

// signatureBase puts our signature IDs in the range that rule sets leave for local use.
const signatureBase = 1_900_000

// EVE writes alert and flow records in Suricata's format.
type EVE struct {
	lines
	day  flow.Time // the start of the day that date spells
	date string
}

// NewEVE returns a buffered writer. Call Flush when done.
func NewEVE(w io.Writer) *EVE { return &EVE{lines: lines{w: w}} }

func (e *EVE) timestamp(lead string, t flow.Time) {
	const day = 24 * time.Hour
	since := t.Sub(e.day)
	if since < 0 || since >= day || e.date == "" {
		midnight := t.UTC().Truncate(day)
		e.day, e.date = flow.At(midnight), midnight.Format(`"2006-01-02T`)
		since = t.Sub(e.day)
	}
	e.text(lead)
	e.text(e.date)
	seconds, micros := uint32(since/time.Second), uint32(since%time.Second/time.Microsecond)
	const layout = `hh:mm:ss.uuuuuu+0000"`
	e.text(layout)
	clock := e.buf[len(e.buf)-len(layout):]
	setTwoDigits(clock, seconds/3600)
	setTwoDigits(clock[3:], seconds/60%60)
	setTwoDigits(clock[6:], seconds%60)
	setTwoDigits(clock[9:], micros/10000)
	setTwoDigits(clock[11:], micros/100%100)
	setTwoDigits(clock[13:], micros%100)
}

func setTwoDigits(b []byte, n uint32) { b[0], b[1] = '0'+byte(n/10), '0'+byte(n%10) }

// ends writes the addresses, ports and protocol.
func (e *EVE) ends(ends flow.Endpoints, id *identity) {
	e.number(`,"flow_id":`, id.flowID())
	e.address(`,"src_ip":`, ends.Src)
	e.address(`,"dest_ip":`, ends.Dst)
	switch ends.Protocol {
	case flow.TCP, flow.UDP:
		e.number(`,"src_port":`, uint64(ends.SrcPort))
		e.number(`,"dest_port":`, uint64(ends.DstPort))
	case flow.ICMP, flow.ICMPv6:
		code := ends.DstPort
		if _, paired := flow.ICMPCounterpart(ends.Protocol, ends.SrcPort); paired {
			code = 0
		}
		e.number(`,"icmp_type":`, uint64(ends.SrcPort))
		e.number(`,"icmp_code":`, uint64(code))
	}
	e.name(`,"proto":`, protocolName(ends.Protocol))
	e.communityID(id)
}

var protocolNames = [...]string{
	flow.ICMP: "ICMP", 2: "IGMP", flow.TCP: "TCP", flow.UDP: "UDP", 47: "GRE", 50: "ESP", flow.ICMPv6: "IPv6-ICMP", sctp: "SCTP",
}

func protocolName(protocol flow.Protocol) string {
	if int(protocol) < len(protocolNames) && protocolNames[protocol] != "" {
		return protocolNames[protocol]
	}
	return strconv.Itoa(1000 + int(protocol))[1:]
}

// Flow writes the record of a flow that has ended.
func (e *EVE) Flow(f *flow.Flow) {
	id := identify(f.Endpoints, f.ID, f.Start)
	e.timestamp(`{"timestamp":`, f.Last)
	e.text(`,"event_type":"flow"`)
	e.ends(f.Endpoints, &id)
	e.number(`,"flow":{"pkts_toserver":`, f.Orig.Packets)
	e.number(`,"pkts_toclient":`, f.Resp.Packets)
	e.number(`,"bytes_toserver":`, f.Orig.FrameBytes)
	e.number(`,"bytes_toclient":`, f.Resp.FrameBytes)
	e.timestamp(`,"start":`, f.Start)
	e.timestamp(`,"end":`, f.Last)
	e.number(`,"age":`, uint64(f.Last/1e9-f.Start/1e9))
	state := "new"
	switch {
	case f.Closed() || f.Protocol == flow.TCP && f.State == flow.SF:
		state = "closed"
	case f.Completed || f.Orig.Packets > 0 && f.Resp.Packets > 0 && f.State != flow.S1:
		state = "established"
	}
	e.name(`,"state":`, state)
	e.name(`,"reason":`, [...]string{
		flow.Open: "unknown", flow.TimedOut: "timeout", flow.Reused: "timeout", flow.Evicted: "forced", flow.Flushed: "shutdown",
	}[f.Ending])
	e.text(`,"alerted":`)
	e.buf = strconv.AppendBool(e.buf, f.Alerted)
	e.end("}}")
}

type eveAlert struct {
	Action      string              `json:"action"`
	GID         int                 `json:"gid"`
	SignatureID int                 `json:"signature_id"`
	Rev         int                 `json:"rev"`
	Signature   string              `json:"signature"`
	Category    string              `json:"category"`
	Severity    int                 `json:"severity"`
	Metadata    map[string][]string `json:"metadata"`
}

// Alert writes one phase of an alert. key is the same in all its phases.
func (e *EVE) Alert(a *ids.Alert, key string, blocked bool) {
	e.timestamp(`{"timestamp":`, flow.At(a.Time))
	e.text(`,"event_type":"alert"`)
	e.alertEnds(a)

	record := eveAlert{
		Action: "allowed", GID: 1, SignatureID: signatureBase + a.Kind.Number(), Rev: 1, Signature: "Sallyport: " + a.Kind.Title(),
		Category: "Attempted Denial of Service", Severity: 2,
		Metadata: map[string][]string{
			"alert_id": {key}, "phase": {string(a.Phase)}, "class": {a.Class}, "kind": {string(a.Kind)},
			"probability": {strconv.FormatFloat(a.Probability, 'f', 4, 64)}, "count": {strconv.Itoa(a.Count)},
			"start": {a.Start.UTC().Format("2006-01-02T15:04:05.000000-0700")}, "forgeable": {strconv.FormatBool(!a.Unforgeable)},
			"source": {a.SourceName()},
		},
	}
	if len(a.Reasons) > 0 {
		record.Metadata["reasons"] = a.Reasons
	}
	addTargets(record.Metadata, a)
	if blocked {
		record.Action = "blocked"
	}
	switch a.Class {
	case "probe":
		record.Category = "Attempted Information Leak"
	case "r2l":
		record.Category, record.Severity = "Attempted User Privilege Gain", 1
	}
	encoded, _ := json.Marshal(record) // strings and integers always encode
	e.text(`,"alert":`)
	e.buf = append(e.buf, encoded...)
	e.end("}")
}

// addTargets puts an alert's targets and packets in its metadata, the one place where the schema allows keys of our own.
func addTargets(metadata map[string][]string, a *ids.Alert) {
	add := func(key string, names []string, countKey string, count int) {
		if count > 0 {
			metadata[key], metadata[countKey] = names, []string{strconv.Itoa(count)}
		}
	}
	t := &a.Targets
	add("target_hosts", t.Hosts, "target_host_count", t.HostCount)
	add("target_ports", t.Ports, "target_port_count", t.PortCount)
	add("target_routes", t.Routes, "target_route_count", t.RouteCount)
	if t.Partial {
		metadata["targets_partial"] = []string{"true"}
	}
	if a.Packets > 0 {
		metadata["packets"] = []string{strconv.Itoa(a.Packets)}
	}
}

// alertEnds names the hostile client as the source, with its latest flow if there is one.
func (e *EVE) alertEnds(a *ids.Alert) {
	switch {
	case a.Distributed:
		// Any one address would accuse whoever it was forged from.
		nobody := netip.IPv6Unspecified()
		if a.Target.Is4() {
			nobody = netip.IPv4Unspecified()
		}
		e.address(`,"src_ip":`, nobody)
		e.address(`,"dest_ip":`, a.Target)
	case len(a.Flows) == 0:
		e.address(`,"src_ip":`, a.Source.Addr())
	default:
		f := a.Flows[len(a.Flows)-1]
		ends := flow.Endpoints{Src: f.Client.Addr(), SrcPort: f.Client.Port(), Dst: f.Server.Addr(), DstPort: f.Server.Port(), Protocol: flow.ICMPv6}
		switch {
		case f.Protocol == "tcp":
			ends.Protocol = flow.TCP
		case f.Protocol == "udp":
			ends.Protocol = flow.UDP
		case ends.Src.Is4():
			ends.Protocol = flow.ICMP
		}
		id := identify(ends, f.ID, flow.At(f.Start))
		e.ends(ends, &id)
	}
}
