package capture

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// The kernel hands over a block of the ring when it is full, or after blockMillis.
const (
	blockCount  = 128
	blockMillis = 20
)

// Live is a running capture: a TPACKET_V3 ring that the kernel fills with the headers of this machine's
// own unicast IP packets. Read is for one goroutine, and the other methods for any.
type Live struct {
	file *os.File
	raw  syscall.RawConn

	reading sync.Mutex // keeps the ring mapped
	ring    []byte
	block   int
	decoder Decoder
	packet  flow.Packet

	packets, dropped atomic.Uint64
}

// Listen starts capturing.
func Listen(options LiveOptions) (*Live, error) {
	// With protocol 0 nothing arrives until the bind, when the filter is in place.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w: it needs root or CAP_NET_RAW", ErrUnavailable)
	} else if err != nil {
		return nil, fmt.Errorf("%w: opening a packet socket: %w", ErrUnavailable, err)
	}
	l := &Live{file: os.NewFile(uintptr(fd), "packet socket")}
	l.raw, err = l.file.SyscallConn()
	if err == nil {
		err = l.Configure(options)
	}
	if err == nil {
		err = l.mapRing(fd, options.LargeRing)
		if err != nil {
			err = fmt.Errorf("%w: setting up the ring: %w", ErrUnavailable, err)
		}
	}
	if err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Live) mapRing(fd int, large bool) (err error) {
	blockSize := uint32(SmallRingBytes / blockCount)
	if large {
		blockSize = LargeRingBytes / blockCount
	}
	if err := unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VERSION, unix.TPACKET_V3); err != nil {
		return err
	}
	const frameSize = 2048 // version 3 packs frames closely, but still checks this
	if err := unix.SetsockoptTpacketReq3(fd, unix.SOL_PACKET, unix.PACKET_RX_RING, &unix.TpacketReq3{
		Block_size: blockSize, Block_nr: blockCount, Retire_blk_tov: blockMillis,
		Frame_size: frameSize, Frame_nr: blockSize / frameSize * blockCount,
	}); err != nil {
		return err
	}
	l.ring, err = unix.Mmap(fd, 0, int(blockSize)*blockCount, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	all := [2]byte{0, unix.ETH_P_ALL} // in network byte order
	return unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: *(*uint16)(unsafe.Pointer(&all))})
}

// Configure changes what is watched, and loses no packet. Calling it again notices changed interfaces.
func (l *Live) Configure(options LiveOptions) error {
	filter, err := buildFilter(options)
	if err != nil {
		return err
	}
	return cmp.Or(l.raw.Control(func(fd uintptr) {
		err = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})
	}), err)
}

// Read waits for some packets and calls handle with each. After Close it returns an error.
func (l *Live) Read(handle func(*flow.Packet, Direction)) error {
	l.reading.Lock()
	defer l.reading.Unlock()
	if l.ring == nil {
		return os.ErrClosed
	}
	blockSize := len(l.ring) / blockCount
	block := l.ring[l.block*blockSize:][:blockSize]
	header := (*unix.TpacketHdrV1)(unsafe.Pointer(&block[unsafe.Offsetof(unix.TpacketBlockDesc{}.Hdr)]))
	if err := l.raw.Read(func(uintptr) bool { return atomic.LoadUint32(&header.Block_status)&unix.TP_STATUS_USER != 0 }); err != nil {
		return err
	}
	at := header.Offset_to_first_pkt
	for range header.Num_pkts {
		meta := (*unix.Tpacket3Hdr)(unsafe.Pointer(&block[at]))
		link := (*unix.RawSockaddrLinklayer)(unsafe.Pointer(&block[at+unix.SizeofTpacket3Hdr]))
		frame := Frame{flow.Time(meta.Sec)*1e9 + flow.Time(meta.Nsec), LinkRaw, block[at+uint32(meta.Net):][:meta.Snaplen], int(meta.Len)}
		at += meta.Next_offset

		// Only a stranger's fragments go missing between here and the stack.
		for l.decoder.Overdue(frame.Time, &l.packet) {
			handle(&l.packet, Inbound)
		}
		if l.decoder.Decode(&frame, &l.packet) != Decoded {
			continue
		}
		if link.Hatype == unix.ARPHRD_ETHER || link.Hatype == unix.ARPHRD_LOOPBACK {
			l.packet.Length += 14 * uint32(max(1, l.packet.Fragments)) // as a saved capture would have it
		}
		switch {
		case link.Hatype == unix.ARPHRD_LOOPBACK:
			handle(&l.packet, Loopback)
		case link.Pkttype == unix.PACKET_OUTGOING:
			handle(&l.packet, Outbound)
		default:
			handle(&l.packet, Inbound)
		}
	}
	atomic.StoreUint32(&header.Block_status, unix.TP_STATUS_KERNEL)
	l.block = (l.block + 1) % blockCount
	return nil
}

// Stats returns the kernel's counts.
func (l *Live) Stats() LiveStats {
	// Asking resets them. Once the socket is closed, the totals stay as they were.
	_ = l.raw.Control(func(fd uintptr) {
		if fresh, err := unix.GetsockoptTpacketStatsV3(int(fd), unix.SOL_PACKET, unix.PACKET_STATISTICS); err == nil {
			l.packets.Add(uint64(fresh.Packets))
			l.dropped.Add(uint64(fresh.Drops))
		}
	})
	return LiveStats{l.packets.Load(), l.dropped.Load()}
}

// Close stops the capture, and wakes Read.
func (l *Live) Close() error {
	err := l.file.Close()
	l.reading.Lock()
	defer l.reading.Unlock()
	if l.ring != nil {
		err = cmp.Or(err, unix.Munmap(l.ring))
		l.ring = nil
	}
	return err
}
