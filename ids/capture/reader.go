package capture

import (
	"bufio"
	"cmp"
	"container/heap"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// maxOverlapping limits the files that cover one moment, since each is held open with its buffers.
const maxOverlapping = 256

// Options configure Open.
type Options struct {
	Stdin    io.Reader         // read for the path "-"
	Progress func(bytes int)   // told of each read from a file, before any unzipping
	Names    map[string]string // what to call a path in messages, where that is not the path itself
}

// Problem is a file that could not be read to its end, or whose frames could not be decoded.
type Problem struct {
	Path string
	Err  error
}

func (p Problem) Error() string { return p.Path + ": " + p.Err.Error() }

// Reader reads capture files as one stream, merged by time. Only the files that cover the present
// moment are open, so a rotated set may be of any length.
type Reader struct {
	Decoder
	// Files and Ignored name the captures found, and the other files in their folders.
	Files, Ignored []string
	// Size is the sum of the files' sizes, or -1 if one is a pipe.
	Size int64
	// Links are the link types that have given a packet.
	Links []LinkType

	options  Options
	waiting  []*source // by first frame
	open     sourceHeap
	current  *source // its frame has been handed out
	pending  bool    // but not yet decoded
	now      flow.Time
	problems []Problem
}

type source struct {
	path   string
	rank   int // breaks ties in time, whatever the order of the arguments
	closer io.Closer
	read   frameReader
	frame  Frame
	frames int
	warned []LinkType
}

// Open finds the captures among paths, which may be files, folders or "-". It fails only if there is none
// at all: any other trouble with a file is kept for Problems, and the rest are still read.
func Open(paths []string, options Options) (*Reader, error) {
	r := &Reader{Decoder: Decoder{Tunnels: true}, options: options}
	seen := map[string]bool{}
	for _, path := range paths {
		r.find(path, seen)
	}
	if len(r.Files) == 0 {
		if err := r.Err(); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("no capture files in %q", paths)
	}
	slices.Sort(r.Files)
	slices.SortFunc(r.waiting, func(a, b *source) int {
		// By length first, so that tcpdump's "x.pcap9" comes before "x.pcap10".
		return cmp.Or(cmp.Compare(a.frame.Time, b.frame.Time), cmp.Compare(len(a.path), len(b.path)), cmp.Compare(a.path, b.path))
	})
	for i, s := range r.waiting {
		s.rank = i
	}
	return r, nil
}

func (r *Reader) find(root string, seen map[string]bool) {
	if info, err := os.Stat(root); root == "-" || err != nil || !info.IsDir() {
		r.probe(root, true, seen)
		return
	}
	captureName := regexp.MustCompile(`(?i)\.(pcap|cap|dmp)(ng)?[._-]?\d*(\.(gz|zst|xz|bz2|lz4))?$`)
	// The separator makes the walk follow a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, _ fs.DirEntry, walkErr error) error {
		switch info, err := os.Stat(path); {
		case walkErr != nil || err != nil:
			r.report(path, cmp.Or(walkErr, err))
		case info.Mode().IsRegular():
			r.probe(path, captureName.MatchString(path), seen)
		}
		return nil
	})
}

// probe reads a file's first frame, to learn when its turn comes.
func (r *Reader) probe(path string, expected bool, seen map[string]bool) {
	identity, size := path, int64(-1)
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode().IsRegular() {
		size = info.Size()
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			identity, _ = filepath.Abs(resolved)
		}
	}
	if seen[identity] {
		return
	}
	seen[identity] = true

	s := &source{path: path}
	isPipe := size < 0
	err := r.start(s, isPipe)
	if errors.Is(err, bufio.ErrBufferFull) && !isPipe {
		s.close()
		err = r.start(s, true)
	}
	if !isPipe || err != nil {
		s.close()
	}
	switch {
	case err == nil:
		r.waiting = append(r.waiting, s)
	case errors.Is(err, io.EOF): // a capture of nothing
	case !expected && (errors.Is(err, errNotCapture) || errors.Is(err, errEmpty)):
		r.Ignored = append(r.Ignored, path)
		return
	default:
		r.report(path, err)
		return
	}
	r.Files = append(r.Files, path)
	if isPipe || r.Size < 0 {
		r.Size = -1
	} else {
		r.Size += size
	}
}

// start opens a file and reads its first frame. Unless it is to be read in earnest, it reads little more.
func (r *Reader) start(s *source, earnest bool) (err error) {
	input := r.options.Stdin
	if s.path != "-" || input == nil {
		file, err := os.Open(s.path)
		if err != nil {
			return err
		}
		input, s.closer = file, file
	}
	buffer := 4096
	if earnest {
		buffer = bufferSize
		if r.options.Progress != nil {
			input = progressReader{input, r.options.Progress}
		}
	}
	if s.read, err = newFrameReader(input, buffer); err != nil {
		return err
	}
	return s.read(&s.frame)
}

func (s *source) close() {
	if s.closer != nil {
		_ = s.closer.Close() // it was only read
	}
	s.closer, s.read, s.frame.Data = nil, nil, nil
}

func (r *Reader) report(path string, err error) {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	r.problems = append(r.problems, Problem{r.Name(path), err})
}

// Name returns what messages call a path.
func (r *Reader) Name(path string) string {
	if path = cmp.Or(r.options.Names[path], path); path == "-" {
		return "standard input"
	}
	return path
}

// IsCapture reports whether a path is a regular file that begins as a capture does.
func IsCapture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	s := &source{path: path}
	defer s.close()
	return new(Reader).start(s, false) == nil
}

func (r *Reader) finish(s *source, err error) {
	s.close()
	if !errors.Is(err, io.EOF) {
		r.report(s.path, fmt.Errorf("after %d packets: %w", s.frames, err))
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
	for len(r.waiting) > 0 && (len(r.open) == 0 || r.waiting[0].frame.Time < r.open[0].frame.Time) {
		s := r.waiting[0]
		r.waiting = r.waiting[1:]
		var err error
		if len(r.open) >= maxOverlapping {
			err = fmt.Errorf("more than %d files cover the same moment", maxOverlapping)
		} else if s.read == nil {
			err = r.start(s, true)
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
	for {
		if !r.pending && r.NextFrame() == nil {
			return r.giveUp(r.now, 0, p)
		}
		s := r.current
		r.now = s.frame.Time
		if r.pending = r.Overdue(r.now, p); r.pending {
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
				r.report(s.path, link.unsupported())
			}
		}
	}
}

// Problems returns what has gone wrong so far.
func (r *Reader) Problems() []Problem { return r.problems }

// Err returns the problems as one error, or nil.
func (r *Reader) Err() error {
	var all []error
	for _, problem := range r.problems {
		all = append(all, problem)
	}
	return errors.Join(all...)
}

// Close closes the files that are still open.
func (r *Reader) Close() {
	for _, s := range slices.Concat(r.open, r.waiting) {
		s.close()
	}
	r.open, r.waiting, r.current, r.pending = nil, nil, nil, false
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

type progressReader struct {
	io.Reader
	report func(int)
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.report(n)
	return n, err
}
