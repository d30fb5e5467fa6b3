// Package input reads captures and logs, told by their content, as one stream of events in order of time.
//
// Start with [Open]. Then either [Stream.Play] it to a detector, or take each event from [Stream.Next].
package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids"
	"github.com/sallyport-gateway/sallyport/ids/capture"
	"github.com/sallyport-gateway/sallyport/ids/cleartext"
	"github.com/sallyport-gateway/sallyport/ids/files"
	"github.com/sallyport-gateway/sallyport/ids/logs"
)

// never is the time of an event that there is none of.
const never flow.Time = math.MaxInt64

// Options configure Open.
type Options struct {
	Files files.Options
	Logs  logs.Options
}

// ErrNothingFound means that the paths hold no file that can be read.
var ErrNothingFound = errors.New("no captures or logs")

// Event has one of a packet, a flow and an exchange, which is valid until the next event.
type Event struct {
	Time     flow.Time
	Packet   *flow.Packet
	Flow     *flow.Flow // from a log, as it stood at that time; its last event has Ending set
	Exchange *ids.Exchange
}

// Feed hands the event to a detector.
func (e *Event) Feed(d *ids.Detector) {
	switch {
	case e.Packet != nil:
		d.Packet(e.Packet)
	case e.Flow != nil:
		d.Flow(e.Time, e.Flow)
	default:
		request := e.Exchange.Describe()
		if request.Route == "" { // most logs name no host, which leaves an alert only the paths to name
			request.Route = e.Exchange.Path
		}
		d.Request(e.Time.UTC(), request)
	}
}

// Origin returns when the packet, flow or request began, and its two ends. A log does not name a request's server.
func (e *Event) Origin() (start flow.Time, src, dst netip.Addr) {
	switch {
	case e.Packet != nil:
		return e.Time, e.Packet.Src, e.Packet.Dst
	case e.Flow != nil:
		return e.Flow.Start, e.Flow.Src, e.Flow.Dst
	}
	return e.Time, e.Exchange.Client, e.Exchange.Server.Addr()
}

// Log is what was read of one log.
type Log struct {
	Path string
	logs.Stats
}

// Stream is a set of captures and logs, ready to be read once.
type Stream struct {
	// Files names the captures and logs found, and Others the empty logs and the rest of the files in their folders.
	Files, Others []string
	// Size is the sum of the files' sizes, or -1 if one is a pipe.
	Size int64
	// Captures has the counts of packets.
	Captures *capture.Reader
	// Logs has the counts of lines, once they are loaded.
	Logs []Log

	options  Options
	logFiles []*files.File
	problems []error
	empty    []error // problems only if nothing else is found, since rotation leaves empty logs
	event    Event

	packet        flow.Packet
	packetTime    flow.Time
	packetIsSpent bool
	http          cleartext.Follower

	sorter        logs.Sorter
	record        logs.Record
	recordTime    flow.Time
	recordIsSpent bool
	player        player
}

// Open finds the captures and logs among paths, which may be files, folders or "-". It fails only if there is none
// at all: any other trouble with a file is kept for Problems, and the rest are still read. Close the result when done.
func Open(paths []string, options Options) (*Stream, error) {
	found, problems := files.Find(paths, options.Files)
	reader, captures, others := capture.NewReader(found)
	s := &Stream{Captures: reader, options: options, problems: problems, packetIsSpent: true, recordIsSpent: true}
	for _, file := range others {
		s.addLog(file)
	}
	for _, file := range slices.Concat(captures, s.logFiles) {
		s.Files = append(s.Files, file.Path)
		if file.IsPipe() || s.Size < 0 {
			s.Size = -1
		} else {
			s.Size += file.Size
		}
	}
	if len(s.Files) == 0 {
		return nil, cmp.Or(s.Err(), errors.Join(s.empty...), fmt.Errorf("%w in %q", ErrNothingFound, paths))
	}
	slices.Sort(s.Files)
	// Records of one time keep the order of their files, which must not be that of the arguments.
	slices.SortFunc(s.logFiles, func(a, b *files.File) int { return cmp.Compare(a.Path, b.Path) })
	return s, nil
}

func (s *Stream) addLog(file *files.File) {
	resembles := true
	content, err := file.Sample(files.BufferSize)
	if err == nil {
		resembles, err = logs.Check(content, s.options.Logs)
	}
	if err == nil {
		file.Rewind()
		s.logFiles = append(s.logFiles, file)
		return
	}
	file.Discard()
	switch problem := (files.Problem{Path: file.Path, Err: err}); {
	case !resembles && !capture.Expected(file):
		s.Others = append(s.Others, file.Path)
	case errors.Is(err, files.ErrEmpty) && !file.IsPipe():
		s.Others, s.empty = append(s.Others, file.Path), append(s.empty, problem)
	default:
		s.problems = append(s.problems, problem)
	}
}

// IsLog reports whether a file begins as a log does, and whether that is a flow log in JSON, as a replay writes too.
func IsLog(path string) (isLog, isFlowJSON bool) {
	file := &files.File{Path: path}
	defer file.Close()
	content, err := file.Open()
	if err != nil {
		return false, false
	}
	start, _ := content.Peek(content.Size())
	var record logs.Record
	isLog = logs.NewReader(bytes.NewReader(start), logs.Options{}).Next(&record)
	return isLog, isLog && record.IsFlow && start[0] == '{'
}

// HasCaptures reports whether any of the files is a capture.
func (s *Stream) HasCaptures() bool { return len(s.Files) > len(s.logFiles) }

// Load reads the logs to their ends and sorts them. It comes before the first Next. If ctx ends, it keeps what it has.
func (s *Stream) Load(ctx context.Context) error {
	for _, file := range s.logFiles {
		if err := s.load(ctx, file); err != nil {
			return err
		}
	}
	return s.sorter.Finish()
}

func (s *Stream) load(ctx context.Context, file *files.File) error {
	defer file.Discard()
	content, err := file.Open()
	if err != nil {
		s.problems = append(s.problems, files.Problem{Path: file.Path, Err: err})
		return nil
	}
	reader := logs.NewReader(content, s.options.Logs)
	defer func() { s.Logs = append(s.Logs, Log{file.Path, reader.Stats}) }()
	for n := 1; reader.Next(&s.record); n++ {
		if err := s.sorter.Add(&s.record); err != nil {
			return err
		}
		if n%1024 == 0 && ctx.Err() != nil {
			return nil
		}
	}
	if err := reader.Err(); err != nil {
		s.problems = append(s.problems, files.Problem{Path: file.Path, Err: err})
	}
	return nil
}

// Next returns the next event, or nil at the end.
func (s *Stream) Next() *Event {
	if s.packetIsSpent && !s.http.Ready() {
		s.readPacket()
	}
	if exchange := s.http.Next(); exchange != nil {
		s.event = Event{Time: s.event.Time, Exchange: exchange}
		return &s.event
	}
	if s.recordIsSpent {
		s.recordTime, s.recordIsSpent = never, false
		if s.sorter.Next(&s.record) {
			s.recordTime = s.record.Time
		}
	}

	now := min(s.packetTime, s.recordTime, s.player.due())
	s.event = Event{Time: now}
	switch {
	case now == never:
		return nil
	case now == s.player.due(), now == s.recordTime && s.record.IsFlow && s.player.isFull():
		s.event.Flow = s.player.advance(now)
	case now == s.packetTime:
		s.event.Packet, s.packetIsSpent = &s.packet, true
		s.http.Add(&s.packet, s.Captures.Payload())
	case s.record.IsFlow:
		s.event.Flow, s.recordIsSpent = s.player.start(&s.record.Flow), true
	default:
		s.event.Exchange, s.recordIsSpent = &s.record.Exchange, true
	}
	return &s.event
}

func (s *Stream) readPacket() {
	s.packetTime, s.packetIsSpent = never, false
	if s.Captures.Next(&s.packet) {
		s.packetTime = s.packet.Time
	} else {
		s.http.Flush()
	}
}

// Play feeds every event to a detector, and flushes it. observe, if not nil, sees each event first.
// Any problem with a file is an error.
func (s *Stream) Play(ctx context.Context, detector *ids.Detector, observe func(*Event)) error {
	if err := s.Load(ctx); err != nil {
		return err
	}
	for n := 0; ; n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		event := s.Next()
		if event == nil {
			detector.Flush()
			return s.Err()
		}
		if observe != nil {
			observe(event)
		}
		event.Feed(detector)
	}
}

// Problems returns what has gone wrong so far.
func (s *Stream) Problems() []error {
	problems := slices.Concat(s.problems, s.Captures.Problems())
	if err := s.sorter.Err(); err != nil {
		problems = append(problems, err)
	}
	return problems
}

// Err returns the problems as one error, or nil.
func (s *Stream) Err() error { return errors.Join(s.Problems()...) }

// Close frees the files.
func (s *Stream) Close() {
	s.Captures.Close()
	s.sorter.Close()
	for _, file := range s.logFiles {
		file.Discard()
	}
}
