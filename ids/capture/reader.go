package capture

import (
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/flow"
	"github.com/sallyport-gateway/sallyport/ids/files"
)

// maxOverlapping limits the files that cover one moment, since each is held open with its buffers.
const maxOverlapping = 256

// Options configure Open.
type Options = files.Options

// Reader reads capture files as one stream, merged by time. Only the files that cover the present
// moment are open, so a rotated set may be of any length.
type Reader struct {
	Decoder
	// Links are the link types that have given a packet.
	Links []LinkType

	sources  []*source // by first frame
	waiting  []*source // the last of them
	open     sourceHeap
	current  *source // its frame has been handed out
	pending  bool    // but not yet decoded
	now      flow.Time
	problems []error
}

// Open reads the captures among paths, which may be files, folders or "-". It fails only if there is none
// at all: any other trouble with a file is kept for Problems, and the rest are still read.
func Open(paths []string, options Options) (*Reader, error) {
	found, problems := files.Find(paths, options)
	r, captures, others := NewReader(found)
	r.problems = append(problems, r.problems...)
	for _, file := range others {
		if Expected(file) {
			r.report(file.Path, errNotCapture)
		}
		file.Discard()
	}
	if len(captures) == 0 {
		return nil, cmp.Or(r.Err(), fmt.Errorf("no capture files in %q", paths))
	}
	return r, nil
}

// NewReader takes over the captures among the files. It leaves the others unread, and keeps the damaged ones for Problems.
func NewReader(found []*files.File) (r *Reader, captures, others []*files.File) {
	r = &Reader{Decoder: Decoder{Tunnels: true}}
	for _, file := range found {
		s := &source{file: file}
		switch err := s.probe(); {
		case err == nil:
			r.sources, captures = append(r.sources, s), append(captures, file)
		case errors.Is(err, errNotCapture), errors.Is(err, files.ErrEmpty) && !namedLikeCapture(file.Path):
			others = append(others, file)
		case errors.Is(err, io.EOF): // a capture of nothing
			captures = append(captures, file)
			file.Discard()
		default:
			r.report(file.Path, err)
			file.Discard()
		}
	}
	slices.SortFunc(r.sources, func(a, b *source) int {
		// By length first, so that tcpdump's "x.pcap9" comes before "x.pcap10".
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(len(a.file.Path), len(b.file.Path)), cmp.Compare(a.file.Path, b.file.Path))
	})
	for i, s := range r.sources {
		s.rank = i
	}
	r.waiting = r.sources
	return r, captures, others
}

// Again returns a reader of the same captures from their start. Of a pipe it gives what has been read,
// which needs Options.Twice. Close it before r.
func (r *Reader) Again() *Reader {
	again := &Reader{Decoder: Decoder{Tunnels: r.Tunnels}}
	for _, s := range r.sources {
		again.waiting = append(again.waiting, &source{file: s.file.Again(), rank: s.rank, first: s.first})
	}
	return again
}

func (r *Reader) report(path string, err error) {
	r.problems = append(r.problems, files.Problem{Path: path, Err: err})
}

func (r *Reader) finish(s *source, err error) {
	s.close()
	if !errors.Is(err, io.EOF) {
		r.report(s.file.Path, fmt.Errorf("after %d packets: %w", s.frames, err))
	}
}

// NextFrame returns the next frame, or nil at the end. Use either it or Next.
func (r *Reader) NextFrame() *Frame {
	if s := r.current; s != nil {
		if err := s.read(&s.frame); err != nil {
			r.finish(heap.Pop(&r.open).(*source), err)
		} else if len(r.open) > 1 {
			heap.Fix(&r.open, 0)
		}
	}
	for len(r.waiting) > 0 && (len(r.open) == 0 || r.waiting[0].first < r.open[0].frame.Time) {
		s := r.waiting[0]
		r.waiting = r.waiting[1:]
		var err error
		if len(r.open) >= maxOverlapping {
			err = fmt.Errorf("more than %d files cover the same moment", maxOverlapping)
		} else if s.read == nil {
			err = s.start(s.file.Open())
		}
		if err != nil {
			r.finish(s, err)
		} else {
			heap.Push(&r.open, s)
		}
	}
	if len(r.open) == 0 {
		r.current = nil
		return nil
	}
	r.current = r.open[0]
	r.current.frames++
	return &r.current.frame
}

// Next fills in p with the next packet, and returns false at the end.
func (r *Reader) Next(p *flow.Packet) bool {
	if r.More(p) {
		return true
	}
	for {
		if !r.pending && r.NextFrame() == nil {
			return r.giveUp(r.now, 0, p)
		}
		s := r.current
		r.now = s.frame.Time
		r.pending = r.Overdue(r.now, p)
		if r.pending {
			return true
		}
		switch link := s.frame.Link; r.Decode(&s.frame, p) {
		case Decoded:
			if !slices.Contains(r.Links, link) {
				r.Links = append(r.Links, link)
			}
			return true
		case UnknownLink:
			if !slices.Contains(s.warned, link) {
				s.warned = append(s.warned, link)
				r.report(s.file.Path, link.unsupported())
			}
		}
	}
}

// Problems returns what has gone wrong so far.
func (r *Reader) Problems() []error { return r.problems }

// Err returns the problems as one error, or nil.
func (r *Reader) Err() error { return errors.Join(r.problems...) }

// Close closes the files that are still open, and removes the copies of pipes.
func (r *Reader) Close() {
	for _, s := range slices.Concat(r.open, r.waiting) {
		s.close()
	}
	for _, s := range r.sources {
		s.file.Discard()
	}
	r.sources, r.open, r.waiting, r.current, r.pending = nil, nil, nil, nil, false
}

type sourceHeap []*source

func (h sourceHeap) Len() int      { return len(h) }
func (h sourceHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h sourceHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].frame.Time, h[j].frame.Time), cmp.Compare(h[i].rank, h[j].rank)) < 0
}
func (h *sourceHeap) Push(s any) { *h = append(*h, s.(*source)) }
func (h *sourceHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
