package flow

import "time"

// Features are the 28 of NSL-KDD's 41 features that headers give, in the data set's order and units.
// The three that are names hold the number of a Protocol, a Service and a State.
type Features [FeatureCount]float32

// Indexes into Features.
const (
	Duration = iota
	ProtocolType
	ServiceName
	Flag
	SrcBytes
	DstBytes
	Land
	WrongFragment
	Urgent
	Count
	SrvCount
	SerrorRate
	SrvSerrorRate
	RerrorRate
	SrvRerrorRate
	SameSrvRate
	DiffSrvRate
	SrvDiffHostRate
	DstHostCount
	DstHostSrvCount
	DstHostSameSrvRate
	DstHostDiffSrvRate
	DstHostSameSrcPortRate
	DstHostSrvDiffHostRate
	DstHostSerrorRate
	DstHostSrvSerrorRate
	DstHostRerrorRate
	DstHostSrvRerrorRate
	FeatureCount
)

// FeatureNames are the data set's column names for Features.
var FeatureNames = [FeatureCount]string{
	"duration", "protocol_type", "service", "flag", "src_bytes", "dst_bytes", "land", "wrong_fragment", "urgent",
	"count", "srv_count", "serror_rate", "srv_serror_rate", "rerror_rate", "srv_rerror_rate",
	"same_srv_rate", "diff_srv_rate", "srv_diff_host_rate",
	"dst_host_count", "dst_host_srv_count", "dst_host_same_srv_rate", "dst_host_diff_srv_rate",
	"dst_host_same_src_port_rate", "dst_host_srv_diff_host_rate",
	"dst_host_serror_rate", "dst_host_srv_serror_rate", "dst_host_rerror_rate", "dst_host_srv_rerror_rate",
}

// Describe fills in the nine features that depend on the flow alone. Window.Describe gives the rest.
func (f *Flow) Describe(out *Features) {
	out[Duration] = float32(f.Duration() / time.Second)
	out[ProtocolType] = float32(f.Protocol)
	out[ServiceName] = float32(f.Service())
	out[Flag] = float32(f.Flag())
	out[SrcBytes] = float32(f.Orig.Bytes)
	out[DstBytes] = float32(f.Resp.Bytes)
	out[Land] = 0
	if f.Src == f.Dst && f.SrcPort == f.DstPort {
		out[Land] = 1
	}
	out[WrongFragment] = float32(min(f.WrongFragments, 3))
	out[Urgent] = float32(f.Urgent)
	if f.Protocol.IsICMP() {
		// In the data set, an ICMP row is one message.
		out[Duration], out[DstBytes] = 0, 0
		out[SrcBytes] = float32(f.Orig.Bytes / uint64(max(1, f.Orig.DataPackets)))
	}
}
