package capture

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var captureName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\.(pcap|cap|dmp)(ng)?[._-]?\d*(\.(gz|zst|xz|bz2|lz4))?$`)
})

// namedLikeCapture leaves out "._x.pcap", where macOS keeps a file's attributes on other systems' disks.
func namedLikeCapture(path string) bool {
	return captureName().MatchString(path) && !strings.HasPrefix(filepath.Base(path), "._")
}

// firstVisit reports whether no other name has led to a file or folder.
func firstVisit(path string, seen map[string]bool) bool {
	if resolved, err := filepath.EvalSymlinks(path); path != "-" && err == nil {
		path, _ = filepath.Abs(resolved)
	}
	first := !seen[path]
	seen[path] = true
	return first
}

func (r *Reader) find(path string, seen map[string]bool) {
	switch info, err := os.Stat(path); {
	case !firstVisit(path, seen):
	case path == "-" || err != nil || !info.IsDir() && !info.Mode().IsRegular():
		r.probe(path, -1, true)
	case info.IsDir():
		r.walk(path, seen)
	default:
		r.probe(path, info.Size(), true)
	}
}

// walk follows links, to folders too.
func (r *Reader) walk(folder string, seen map[string]bool) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		r.report(folder, err)
	}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch info, err := os.Stat(path); {
		case err != nil:
			r.report(path, err)
		case info.IsDir() && firstVisit(path, seen):
			r.walk(path, seen)
		case info.Mode().IsRegular() && firstVisit(path, seen):
			r.probe(path, info.Size(), namedLikeCapture(path))
		}
	}
}

// probe reads a file's first frame, to learn when its turn comes. A pipe's size is -1.
func (r *Reader) probe(path string, size int64, expected bool) {
	s := &source{path: path, isPipe: size < 0}
	err := s.start(r.options, s.isPipe)
	if errors.Is(err, bufio.ErrBufferFull) && !s.isPipe {
		s.close()
		err = s.start(Options{}, true)
	}
	if !s.isPipe || err != nil {
		s.close()
	}
	if err != nil {
		s.dropCopy()
	}
	switch {
	case err == nil:
		s.first, r.sources = s.frame.Time, append(r.sources, s)
	case errors.Is(err, io.EOF): // a capture of nothing
	case !expected && (errors.Is(err, errNotCapture) || errors.Is(err, errEmpty)):
		r.Ignored = append(r.Ignored, path)
		return
	default:
		r.report(path, err)
		return
	}
	r.Files = append(r.Files, path)
	if s.isPipe || r.Size < 0 {
		r.Size = -1
	} else {
		r.Size += size
	}
}

// IsCapture reports whether a path is a file with something in it that begins as a capture does, or is named like one.
func IsCapture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	s := &source{path: path}
	defer s.close()
	return namedLikeCapture(path) || s.start(Options{}, true) == nil
}
