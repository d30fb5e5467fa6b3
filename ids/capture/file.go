package capture

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/gopacket"
	"github.com/google/gopacket/pcapgo"
	"github.com/klauspost/compress/gzip"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

const bufferSize = 256 << 10

var (
	errNotCapture = errors.New("not a pcap or pcapng file, plain or gzipped")
	errEmpty      = errors.New("the file is empty")
	errCutShort   = errors.New("the file is cut short")
)

// frameReader reads the next frame of one file, and returns io.EOF only at a clean end.
type frameReader func(*Frame) error

// newFrameReader tells the format by its first bytes.
func newFrameReader(input io.Reader, buffer int) (frameReader, error) {
	r := bufio.NewReaderSize(input, buffer)
	magic, err := r.Peek(4)
	if len(magic) >= 2 && string(magic[:2]) == "\x1f\x8b" {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(r); err != nil {
			return nil, cutShort(err)
		}
		r = bufio.NewReaderSize(unzipped, buffer)
		magic, err = r.Peek(4)
	}
	switch string(magic) {
	case "\xd4\xc3\xb2\xa1", "\x4d\x3c\xb2\xa1":
		return newPcapReader(r, binary.LittleEndian)
	case "\xa1\xb2\xc3\xd4", "\xa1\xb2\x3c\x4d":
		return newPcapReader(r, binary.BigEndian)
	case "\n\r\r\n":
		return newPcapngReader(r)
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, cutShort(err)
	case len(magic) == 0:
		return nil, errEmpty
	}
	return nil, errNotCapture
}

// cutShort names an end of input that came in the middle of something.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// peekRecord returns the start of the next record, which the caller may mend in place, or io.EOF if there is none.
func peekRecord(r *bufio.Reader, n int) ([]byte, error) {
	head, err := r.Peek(n)
	if err != nil && (len(head) > 0 || !errors.Is(err, io.EOF)) {
		return nil, cutShort(err)
	}
	return head, err
}

func checkFrameSize(size uint32) error {
	if size > MaxFrame {
		return fmt.Errorf("a packet claims %d bytes, and the limit is %d", size, MaxFrame)
	}
	return nil
}

func newPcapReader(r *bufio.Reader, order binary.ByteOrder) (frameReader, error) {
	header, err := r.Peek(24)
	if err != nil {
		return nil, cutShort(err)
	}
	link := LinkType(order.Uint32(header[20:])) // the upper bits tell of checksums
	file, err := pcapgo.NewReader(r)            // it keeps using r, which is already buffered
	if err != nil {
		return nil, err
	}
	// gopacket allocates the snap length and refuses longer frames, but files often state it wrongly.
	file.SetSnaplen(1 << 11)
	return func(frame *Frame) error {
		record, err := peekRecord(r, 16)
		if err != nil {
			return err
		}
		captured, sent := order.Uint32(record[8:]), order.Uint32(record[12:])
		if err := checkFrameSize(captured); err != nil {
			return err
		}
		if captured == 0 && sent == 0 {
			return errors.New("a packet has no length")
		}
		if captured > file.Snaplen() {
			file.SetSnaplen(min(2*captured, MaxFrame))
		}
		if sent < captured {
			order.PutUint32(record[12:], captured)
		}
		data, info, err := file.ZeroCopyReadPacketData()
		if err != nil {
			return cutShort(err)
		}
		frame.set(link, data, &info)
		return nil
	}, nil
}

func (f *Frame) set(link LinkType, data []byte, info *gopacket.CaptureInfo) {
	f.Link, f.Data, f.Length = link, data, max(info.Length, len(data))
	// A frame with no time, or with one outside pcap's range, keeps that of the frame before.
	if seconds := info.Timestamp.Unix(); 0 <= seconds && seconds < 1<<32 {
		f.Time = flow.At(info.Timestamp)
	}
}
