package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

var start = time.Date(2026, 3, 1, 23, 59, 59, 500_000_000, time.UTC)

func ends(protocol flow.Protocol, src, dst string) flow.Endpoints {
	from, to := netip.MustParseAddrPort(src), netip.MustParseAddrPort(dst)
	return flow.Endpoints{Src: from.Addr(), SrcPort: from.Port(), Dst: to.Addr(), DstPort: to.Port(), Protocol: protocol}
}

func decode(t *testing.T, text *bytes.Buffer) (records []map[string]any) {
	t.Helper()
	for line := range bytes.Lines(text.Bytes()) {
		var record map[string]any
		if err := json.Unmarshal(line, &record); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		records = append(records, record)
	}
	return records
}

func TestCommunityIDInBothDirections(t *testing.T) {
	for want, e := range map[string]flow.Endpoints{
		"1:LQU9qZlK+B5F3KDmev6m5PMibrg=": ends(flow.TCP, "128.232.110.120:34855", "66.35.250.204:80"),
		"1:d/FP5EW3wiY1vCndhwleRRKHowQ=": ends(flow.UDP, "192.168.1.52:54585", "8.8.8.8:53"),
		"1:X0snYXpgwiv9TZtqg64sgzUn6Dk=": ends(flow.ICMP, "192.168.0.89:8", "192.168.0.1:0"),
	} {
		var text bytes.Buffer
		eve := NewEVE(&text)
		eve.Flow(&flow.Flow{Endpoints: e})
		eve.Flow(&flow.Flow{Endpoints: e.Reverse()})
		_ = eve.Flush()
		if n := strings.Count(text.String(), `"community_id":"`+want+`"`); n != 2 {
			t.Errorf("want %s twice in %s", want, &text)
		}
	}
}

func refused(t *testing.T, ended func(*flow.Flow)) flow.Endpoints {
	t.Helper()
	e := ends(flow.TCP, "[2001:db8::1]:40000", "[2001:db8:1::2]:22")
	table := flow.NewTable(flow.Options{Ended: ended})
	table.Add(&flow.Packet{Time: flow.At(start), Endpoints: e, Flags: flow.SYN, Length: 94})
	table.Add(&flow.Packet{Time: flow.At(start.Add(1250 * time.Millisecond)), Endpoints: e.Reverse(), Flags: flow.RST | flow.ACK, Ack: 1, Length: 74})
	table.Flush()
	return e
}

func TestFlowRecords(t *testing.T) {
	var text bytes.Buffer
	eve, conn := NewEVE(&text), NewConn(&text)
	refused(t, func(f *flow.Flow) { eve.Flow(f); conn.Flow(f) })
	_, _ = eve.Flush(), conn.Flush()
	records := decode(t, &text)
	for _, record := range records {
		delete(record, "flow_id")
		delete(record, "uid")
		delete(record, "community_id")
	}
	got, _ := json.Marshal(records)
	want := `[{"dest_ip":"2001:db8:1::2","dest_port":22,"event_type":"flow","flow":{"age":1,"alerted":false,"bytes_toclient":74,"bytes_toserver":94,` +
		`"end":"2026-03-02T00:00:00.750000+0000","pkts_toclient":1,"pkts_toserver":1,"reason":"shutdown","start":"2026-03-01T23:59:59.500000+0000",` +
		`"state":"closed"},"proto":"TCP","src_ip":"2001:db8::1","src_port":40000,"timestamp":"2026-03-02T00:00:00.750000+0000"},` +
		`{"conn_state":"REJ","duration":1.25,"history":"Sr","id.orig_h":"2001:db8::1","id.orig_p":40000,"id.resp_h":"2001:db8:1::2","id.resp_p":22,` +
		`"ip_proto":6,"orig_bytes":0,"orig_pkts":1,"proto":"tcp","resp_bytes":0,"resp_pkts":1,"ts":1772409599.5}]`
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAnAlertNamesItsClientAndJoinsItsFlow(t *testing.T) {
	var text bytes.Buffer
	eve := NewEVE(&text)
	e := refused(t, eve.Flow)
	alert := ids.Alert{
		Time: start, Start: start, Source: flow.Source(e.Src), Target: e.Dst, Kind: ids.TCPScan, Class: "probe", Reasons: []string{"a \"quoted\"\nreason"},
		Flows: []ids.FlowSummary{{ID: 1, Client: netip.AddrPortFrom(e.Src, e.SrcPort), Server: netip.AddrPortFrom(e.Dst, e.DstPort), Protocol: "tcp"}},
	}
	eve.Alert(&alert, "1", true)
	alert.Source, alert.Distributed = netip.Prefix{}, true
	eve.Alert(&alert, "2", false)
	_ = eve.Flush()

	records := decode(t, &text)
	if id := records[1]["flow_id"].(float64); id != records[0]["flow_id"] || id >= 1<<51 || records[1]["src_ip"] != "2001:db8::1" {
		t.Errorf("the alert %v does not match the flow %v", records[1], records[0])
	}
	if action := records[1]["alert"].(map[string]any)["action"]; action != "blocked" {
		t.Errorf("action %v", action)
	}
	if records[2]["src_ip"] != "::" {
		t.Errorf("a forged flood accuses %v", records[2]["src_ip"])
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }

func TestAWriteErrorIsKeptForFlush(t *testing.T) {
	conn := NewConn(fullDisk{})
	for conn.err == nil {
		refused(t, conn.Flow)
	}
	if first, second := conn.Flush(), conn.Flush(); first == nil || second != nil {
		t.Errorf("got %v, then %v", first, second)
	}
}

func TestKDDRowsCountFlowsInTheOrderOfTheirStarts(t *testing.T) {
	var text bytes.Buffer
	kdd := NewKDD(&text)
	at := func(seconds float64) flow.Time { return flow.At(start) + flow.Time(seconds*1e9) }
	long := ends(flow.UDP, "192.0.2.1:40000", "198.51.100.1:53")
	kdd.Packet(&flow.Packet{Time: at(0), Endpoints: long, Payload: 30})
	for port := range uint16(3) {
		e := ends(flow.TCP, "192.0.2.1:40000", "198.51.100.1:21")
		e.DstPort += port
		kdd.Packet(&flow.Packet{Time: at(1), Endpoints: e, Flags: flow.SYN})
	}
	kdd.Packet(&flow.Packet{Time: at(2), Endpoints: ends(47, "192.0.2.1:0", "198.51.100.1:0")})
	kdd.Packet(&flow.Packet{Time: at(30), Endpoints: long.Reverse(), Payload: 90})
	kdd.Finish()
	_ = kdd.Flush()

	const content = "0,0,0,?,?,?,?,?,?,?,?,?,?,?,?,?,"
	rows := strings.Split(text.String(), "\n")
	if len(rows) != 5 || !strings.HasPrefix(rows[2], "0,tcp,telnet,S0,0,0,"+content+"4,1,0.75,1.00,0.00,0.00,0.25,1.00,0.00,4,1,") ||
		!strings.HasPrefix(rows[3], "30,udp,domain_u,SF,30,90,"+content+"1,1,0.00,") {
		t.Errorf("got\n%s", &text)
	}
	if records, err := nslkdd.ReadAll(&text); err != nil || len(records) != 4 || !records[0].HeaderOnly {
		t.Errorf("reading them back: %d rows, %v", len(records), err)
	}
}

func TestEveryFeatureAndServiceIsTheDataSets(t *testing.T) {
	i := 0
	for column := range nslkdd.Features {
		if !column.IsContent() {
			if column.String() != flow.FeatureNames[i] {
				t.Errorf("feature %d is %s, want %s", i, flow.FeatureNames[i], column)
			}
			i++
		}
	}
	var record nslkdd.Record
	for _, protocol := range []flow.Protocol{flow.TCP, flow.UDP, flow.ICMP, flow.ICMPv6} {
		for port := range uint16(8192) {
			f := flow.Flow{Endpoints: flow.Endpoints{SrcPort: port % 256, DstPort: port, Protocol: protocol}, State: flow.State(port % 13)}
			if !record.SetSymbol(nslkdd.Service, f.Service().String()) || !record.SetSymbol(nslkdd.Flag, f.Flag().String()) {
				t.Fatalf("NSL-KDD has no %v or no %v", f.Service(), f.Flag())
			}
		}
	}
}
