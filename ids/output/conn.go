package output

import (
	"io"
	"strconv"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// Conn writes Zeek's conn.log as JSON lines.
type Conn struct{ lines }

// NewConn returns a buffered writer. Call Flush when done.
func NewConn(w io.Writer) *Conn { return &Conn{lines{w: w}} }

func (c *Conn) seconds(lead string, d time.Duration) {
	micros := uint64(max(d, 0)+time.Microsecond/2) / 1000
	c.number(lead, micros/1e6)
	c.text(".")
	c.digits(micros%1e6, 6)
}

// Flow writes the record of a flow that has ended.
func (c *Conn) Flow(f *flow.Flow) {
	id := identify(f.Endpoints, f.ID, f.Start)
	c.seconds(`{"ts":`, f.Start.Sub(0))
	c.text(`,"uid":"C`)
	c.buf = append(strconv.AppendUint(c.buf, id.unique, 36), '"')
	c.address(`,"id.orig_h":`, f.Src)
	c.number(`,"id.orig_p":`, uint64(f.SrcPort))
	c.address(`,"id.resp_h":`, f.Dst)
	c.number(`,"id.resp_p":`, uint64(f.DstPort))
	c.name(`,"proto":`, f.Protocol.String())
	c.seconds(`,"duration":`, f.Duration())
	c.number(`,"orig_bytes":`, f.Orig.Bytes)
	c.number(`,"resp_bytes":`, f.Resp.Bytes)
	c.name(`,"conn_state":`, f.State.String())
	if history := f.History(); history != "" {
		c.name(`,"history":`, history)
	}
	c.number(`,"orig_pkts":`, f.Orig.Packets)
	c.number(`,"resp_pkts":`, f.Resp.Packets)
	c.number(`,"ip_proto":`, uint64(f.Protocol))
	c.communityID(&id)
	c.end("}")
}
