package capture

import (
	"fmt"
	"io"
	"math"
	"os"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// source is one file or pipe.
type source struct {
	path   string
	isPipe bool
	copied *os.File // what has been read from the pipe, with Options.Twice
	first  flow.Time
	rank   int // breaks ties in time, whatever the order of the arguments

	closer io.Closer
	read   frameReader
	frame  Frame
	frames int
	warned []LinkType
}

// start opens a file and reads its first frame. Unless it is to be read in earnest, it reads little more.
func (s *source) start(options Options, earnest bool) error {
	input, err := s.open(options)
	if err != nil {
		return err
	}
	buffer := 4096
	if earnest {
		buffer = bufferSize
		if options.Progress != nil {
			input = progressReader{input, options.Progress}
		}
	}
	if s.read, err = newFrameReader(input, buffer); err != nil {
		return err
	}
	return s.read(&s.frame)
}

func (s *source) open(options Options) (input io.Reader, err error) {
	switch {
	case s.copied != nil:
		return io.NewSectionReader(s.copied, 0, math.MaxInt64), nil
	case s.path == "-" && options.Stdin != nil:
		input = options.Stdin
	default:
		file, err := os.Open(s.path)
		if err != nil {
			return nil, err
		}
		input, s.closer = file, file
	}
	if !s.isPipe || !options.Twice {
		return input, nil
	}
	if s.copied, err = os.CreateTemp("", "sallyport-replay-*"); err != nil {
		return nil, copyError(err)
	}
	_ = os.Remove(s.copied.Name()) // so that a killed process leaves nothing; on Windows, dropCopy does it
	return io.TeeReader(input, copyWriter{s.copied}), nil
}

func (s *source) close() {
	if s.closer != nil {
		_ = s.closer.Close() // it was only read
	}
	s.closer, s.read, s.frame.Data = nil, nil, nil
}

func (s *source) dropCopy() {
	if s.copied != nil {
		_, _ = s.copied.Close(), os.Remove(s.copied.Name())
	}
}

type copyWriter struct{ io.Writer }

func (w copyWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = copyError(err)
	}
	return n, err
}

func copyError(err error) error { return fmt.Errorf("keeping a copy to read again: %w", err) }

type progressReader struct {
	io.Reader
	report func(int)
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.report(n)
	return n, err
}
