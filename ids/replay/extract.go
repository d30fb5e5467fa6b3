package replay

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/ids/capture"
)

// episode is where and when an alert's packets are.
type episode struct {
	subject     netip.Prefix // the source, or a distributed flood's target
	distributed bool
	from, to    flow.Time
}

func episodeOf(a *ids.Alert, ended flow.Time) episode {
	// A flow is judged a moment after its first packet.
	from := a.Start.Add(-time.Second)
	for _, f := range a.Flows {
		if f.Start.Before(from) {
			from = f.Start
		}
	}
	e := episode{a.Source, a.Distributed, flow.At(from), max(ended, flow.At(a.Time))}
	if a.Distributed {
		e.subject = flow.Source(a.Target)
	}
	return e
}

// extract reads the captures again, since an alert comes only after its first packets.
func (r *Replay) extract(ctx context.Context, w io.Writer, episodes []episode, filter Filter) (count uint64, err error) {
	// A pcap file has one link type, so a mixture is saved as raw IP.
	link := capture.LinkRaw
	if len(r.reader.Links) == 1 {
		link = r.reader.Links[0]
	}
	out := capture.NewWriter(w, link)
	if len(episodes) == 0 {
		return 0, out.Flush()
	}
	bySubject := map[netip.Prefix][]episode{}
	for _, e := range episodes {
		bySubject[e.subject] = append(bySubject[e.subject], e)
	}
	reader := r.reader.Again()
	defer reader.Close()

	table, p := flow.NewTable(flow.Options{}), new(flow.Packet)
	for range r.reader.Stats.Frames {
		frame := reader.NextFrame()
		if frame == nil {
			return count, errors.Join(errors.New("the captures have changed since they were judged"), reader.Err())
		} else if ctx.Err() != nil {
			return count, errors.New("interrupted")
		}
		outcome := reader.Decode(frame, p)
		if outcome > capture.Held || !filter.keeps(p) {
			continue
		}
		completed := false
		if outcome == capture.Decoded {
			f, _ := table.Add(p)
			completed = f.Completed
		}
		if !during(bySubject[flow.Source(p.Src)], p.Time, completed) && !during(bySubject[flow.Source(p.Dst)], p.Time, completed) {
			continue
		}
		if frame.Link != link {
			frame = new(reader.StripLink(frame))
		}
		if err := out.Write(frame); err != nil {
			return count, err
		}
		count++
	}
	return count, out.Flush()
}

// during leaves out real clients' connections to the target of a distributed flood.
func during(episodes []episode, t flow.Time, completed bool) bool {
	for _, e := range episodes {
		if e.from <= t && t <= e.to && (!e.distributed || !completed) {
			return true
		}
	}
	return false
}
