package train

import (
	"slices"

	fit "github.com/sallyport-gateway/sallyport/bilstm/train"
	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

// nslkddKinds are the data set's labels that have a counterpart among the live model's kinds.
var nslkddKinds = map[string]ids.Kind{
	"normal": ids.Ordinary, "neptune": ids.SYNFlood, "smurf": ids.ICMPFlood,
	"ipsweep": ids.HostSweep, "portsweep": ids.TCPScan, "satan": ids.TCPScan, "nmap": ids.TCPScan,
}

// NSLKDDExamples turns the data set's rows into looks of one step that hold only the header features.
func NSLKDDExamples(path string) ([]fit.Example, error) {
	records, err := nslkdd.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var examples []fit.Example
	for i := range records {
		kind, ok := nslkddKinds[records[i].Label]
		if !ok {
			continue
		}
		header := headerFeatures(&records[i])
		switch protocol := flow.Protocol(header[flow.ProtocolType]); {
		case kind == ids.TCPScan && protocol == flow.UDP:
			kind = ids.UDPScan
		case kind == ids.TCPScan && protocol == flow.ICMP:
			kind = ids.HostSweep
		}
		look := ids.Look{Steps: make([]float32, ids.InputCount)}
		ids.EncodeHeader(look.Steps, &header)
		examples = append(examples, example(&look, kind))
	}
	return examples, nil
}

func headerFeatures(r *nslkdd.Record) (header flow.Features) {
	for f := range nslkdd.Features {
		if i := slices.Index(flow.FeatureNames[:], f.String()); i >= 0 {
			header[i] = float32(r.Values[f])
		}
	}
	for _, protocol := range []flow.Protocol{flow.TCP, flow.UDP, flow.ICMP} {
		if protocol.String() == r.Symbol(nslkdd.Protocol) {
			header[flow.ProtocolType] = float32(protocol)
		}
	}
	for state := range flow.SH + 1 {
		if state.String() == r.Symbol(nslkdd.Flag) {
			header[flow.Flag] = float32(state)
		}
	}
	return header
}
