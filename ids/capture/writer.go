package capture

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"
)

// Writer writes frames of one link type as a pcap file with nanosecond times.
type Writer struct {
	buffer *bufio.Writer
	file   *pcapgo.Writer
}

// NewWriter starts a file. Call Flush at the end.
func NewWriter(w io.Writer, link LinkType) *Writer {
	const snapLength = 1 << 18 // the most that libpcap takes
	var header bytes.Buffer
	_ = pcapgo.NewWriterNanos(&header).WriteFileHeader(snapLength, 0) // a bytes.Buffer cannot fail
	binary.LittleEndian.PutUint32(header.Bytes()[20:], uint32(link))
	buffer := bufio.NewWriterSize(w, bufferSize)
	_, _ = header.WriteTo(buffer) // Flush reports it
	return &Writer{buffer, pcapgo.NewWriterNanos(buffer)}
}

// Write adds a frame.
func (w *Writer) Write(frame *Frame) error {
	info := gopacket.CaptureInfo{Timestamp: frame.Time.UTC(), CaptureLength: len(frame.Data), Length: max(frame.Length, len(frame.Data))}
	return w.file.WritePacket(info, frame.Data)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.buffer.Flush() }
