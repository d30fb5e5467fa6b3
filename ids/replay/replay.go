// Package replay runs saved captures through the first door's detector, as if they were happening.
//
// Start with [Open], then [Replay.Run]. The [Summary] prints itself, and renders as an HTML report.
package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/ids/capture"
	"github.com/sallyport-gateway/sallyport/ids/output"
)

// Input says what to read.
type Input struct {
	Paths  []string // files, folders, or "-" for Stdin
	Stdin  io.Reader
	Filter Filter
	// Twice keeps a temporary copy of any pipe, which Outputs.Extract needs.
	Twice    bool
	Progress func(bytes int)
}

// Outputs are where to write. Any may be nil.
type Outputs struct {
	EVE, Conn, KDD io.Writer
	Report         io.Writer
	Extract        io.Writer
}

// Replay is a set of captures, ready to be run once.
type Replay struct {
	filter Filter
	reader *capture.Reader
}

// Open finds the captures. Close the result when done.
func Open(input Input) (*Replay, error) {
	reader, err := capture.Open(input.Paths, capture.Options{Stdin: input.Stdin, Progress: input.Progress, Twice: input.Twice})
	if err != nil {
		return nil, err
	}
	return &Replay{input.Filter, reader}, nil
}

// Files names the captures found.
func (r *Replay) Files() []string { return r.reader.Files }

// Size is the number of bytes that Progress will be told of, or -1 if that is not known.
func (r *Replay) Size() int64 { return r.reader.Size }

// Close frees the files.
func (r *Replay) Close() { r.reader.Close() }

// Run judges the traffic with a model, or with the embedded one if that is nil. Damaged files are no error:
// the summary names them. If ctx ends, what was read by then is written out, and the summary says so.
func (r *Replay) Run(ctx context.Context, model *ids.Model, out Outputs) (*Summary, error) {
	s := &Summary{Files: len(r.reader.Files), Ignored: r.reader.Ignored, Alerts: []ids.Alert{}, Problems: []string{}, Skipped: map[string]uint64{}}
	p := &pass{summary: s, open: map[uint64]int{}}
	if out.Extract != nil {
		p.episodes = newEpisodes(&r.reader.Stats)
	}
	if out.EVE != nil {
		p.eve = output.NewEVE(out.EVE)
	}
	if out.Conn != nil {
		p.conn = output.NewConn(out.Conn)
	}
	if out.KDD != nil {
		p.kdd = output.NewKDD(out.KDD)
	}
	if out.Report != nil {
		p.activity = newActivity()
	}
	detector, err := ids.New(ids.Options{Judge: model, OnAlert: p.alert, OnFlow: p.flow})
	if err != nil {
		return nil, err
	}

	filter := r.filter
	packet := new(flow.Packet)
	for n := 1; r.reader.Next(packet); n++ {
		if filter.keeps(packet) {
			p.packet(packet)
			detector.Packet(packet)
		} else {
			s.Skipped["outside the filter"] += uint64(max(1, packet.Fragments))
		}
		// Someone may be following a live pipe, and a full disk should not be found only at the end.
		if p.alerted || n%(1<<14) == 0 {
			if err := p.flush(); err != nil {
				return nil, err
			}
		}
		if s.Interrupted = n%64 == 0 && ctx.Err() != nil; s.Interrupted {
			break
		}
	}
	detector.Flush()
	if p.kdd != nil {
		p.kdd.Finish()
	}
	if err := p.flush(); err != nil {
		return nil, err
	}
	p.finish(r.reader, detector.Stats())

	if out.Extract != nil {
		if s.Interrupted { // which is how a live pipe ends
			ctx = context.WithoutCancel(ctx)
		}
		if s.Extracted, err = r.extract(ctx, out.Extract, p.episodes, filter); err != nil {
			return nil, fmt.Errorf("extracting packets: %w", err)
		}
	}
	if out.Report != nil {
		err = writeReport(out.Report, r.names(), s, p.activity)
	}
	return s, err
}

func (r *Replay) names() []string {
	names := slices.Clone(r.reader.Files)
	for i, path := range names {
		names[i] = filepath.Base(capture.Name(path))
	}
	return names
}

// pass is the state of one run.
type pass struct {
	summary     *Summary
	eve         *output.EVE
	conn        *output.Conn
	kdd         *output.KDD
	activity    *activity
	packets     uint64
	first, last flow.Time
	open        map[uint64]int // the place in summary.Alerts of each that has not ended
	episodes    *episodes
	alerted     bool // since the last flush
}

func (p *pass) packet(packet *flow.Packet) {
	if p.packets++; p.packets == 1 {
		p.first = packet.Time
	}
	p.first, p.last = min(p.first, packet.Time), max(p.last, packet.Time)
	if p.kdd != nil {
		p.kdd.Packet(packet)
	}
}

func (p *pass) flow(f *flow.Flow) {
	if p.eve != nil {
		p.eve.Flow(f)
	}
	if p.conn != nil {
		p.conn.Flow(f)
	}
	if p.activity != nil {
		p.activity.add(f)
	}
}

func (p *pass) alert(a ids.Alert) {
	p.alerted = true
	if p.eve != nil {
		p.eve.Alert(&a, strconv.FormatUint(a.ID, 10), false)
	}
	alerts := &p.summary.Alerts
	if a.Phase == ids.Raised && len(*alerts) < maxListedAlerts {
		p.open[a.ID], *alerts = len(*alerts), append(*alerts, a)
	} else if i, ok := p.open[a.ID]; ok {
		(*alerts)[i] = a
	}
	if a.Phase == ids.Ended {
		delete(p.open, a.ID)
	}
	if p.episodes != nil {
		p.episodes.note(&a)
	}
}

func (p *pass) flush() (err error) {
	p.alerted = false
	if p.eve != nil {
		err = p.eve.Flush()
	}
	if p.conn != nil {
		err = errors.Join(err, p.conn.Flush())
	}
	if p.kdd != nil {
		err = errors.Join(err, p.kdd.Flush())
	}
	return err
}

func (p *pass) finish(reader *capture.Reader, stats ids.Stats) {
	s := p.summary
	s.Packets, s.Flows, s.FlowsEvicted = reader.Stats.Frames, stats.Table.Flows, stats.Table.Evicted
	s.SourcesEvicted, s.AlertCount, s.AlertsDropped = stats.TracksEvicted, stats.Alerts, stats.AlertsDropped
	s.ClockSetBack, s.NotLookedFor = stats.ClockSetBack, notLookedFor
	if p.packets > 0 {
		s.Start, s.End = p.first.UTC(), p.last.UTC()
	}
	for outcome, n := range reader.Stats.Skipped {
		if n > 0 {
			s.Skipped[capture.Outcome(outcome).String()] = n
		}
	}
	for _, problem := range reader.Problems() {
		s.Problems = append(s.Problems, problem.Error())
	}
}
