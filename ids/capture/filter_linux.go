package capture

import (
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"syscall"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// liveSnapLength leaves room for IPv6's extension headers and for what an ICMP error quotes.
const liveSnapLength = 192

// filter builds a classic BPF program from early returns, so that no jump is long.
type filter []bpf.Instruction

var (
	drop = bpf.RetConstant{}
	keep = bpf.RetConstant{Val: liveSnapLength}
)

func (f *filter) add(instructions ...bpf.Instruction) { *f = append(*f, instructions...) }

// returnIf ends with verdict if the loaded value is one of values.
func (f *filter) returnIf(verdict bpf.Instruction, values ...uint32) {
	for _, value := range values {
		f.add(bpf.JumpIf{Val: value, SkipFalse: 1}, verdict)
	}
}

// dropUnless goes on only if the loaded value is one of at most 255 values.
func (f *filter) dropUnless(values ...uint32) {
	for i, value := range values {
		f.add(bpf.JumpIf{Val: value, SkipTrue: uint8(len(values) - i)})
	}
	f.add(drop)
}

func buildFilter(options LiveOptions) ([]unix.SockFilter, error) {
	var f filter
	f.add(bpf.LoadExtension{Num: bpf.ExtProto})
	f.dropUnless(unix.ETH_P_IP, unix.ETH_P_IPV6)
	if err := f.chooseInterfaces(options.Interfaces); err != nil {
		return nil, err
	}
	f.add(bpf.LoadExtension{Num: bpf.ExtLinkLayerType}, bpf.JumpIf{Val: unix.ARPHRD_LOOPBACK, SkipTrue: 6}, bpf.LoadExtension{Num: bpf.ExtType})
	f.returnIf(keep, unix.PACKET_HOST, unix.PACKET_OUTGOING)
	f.add(drop)

	// Loopback shows each packet going out and again coming in.
	f.add(bpf.LoadExtension{Num: bpf.ExtType})
	f.dropUnless(unix.PACKET_HOST)
	f.add(
		bpf.LoadConstant{Dst: bpf.RegX, Val: 40},
		bpf.LoadExtension{Num: bpf.ExtProto}, bpf.JumpIf{Val: unix.ETH_P_IP, SkipFalse: 1}, bpf.LoadMemShift{},
	)
	for _, offset := range []uint32{0, 2} {
		f.add(bpf.LoadIndirect{Off: offset, Size: 2})
		for _, port := range options.LoopbackPorts {
			f.returnIf(keep, uint32(port))
		}
	}
	f.add(drop)

	raw, err := bpf.Assemble(f)
	program := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		program[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	return program, err
}

func (f *filter) chooseInterfaces(names []string) error {
	if len(names) > 255 {
		return fmt.Errorf("%d interfaces are named, and the limit is 255", len(names))
	}
	f.add(bpf.LoadExtension{Num: bpf.ExtInterfaceIndex})
	if len(names) > 0 {
		var indexes []uint32
		for _, name := range names {
			found, err := net.InterfaceByName(name)
			if err != nil {
				return fmt.Errorf("capturing on %q: %w", name, err)
			}
			indexes = append(indexes, uint32(found.Index))
		}
		f.dropUnless(indexes...)
		return nil
	}

	// A packet crosses a bridge's or a bond's port, or a VLAN's parent, as well as the interface
	// that has the address. It should count once.
	ports, err := bridgePorts()
	if err != nil {
		return fmt.Errorf("%w: listing interfaces: %w", ErrUnavailable, err)
	}
	f.returnIf(drop, ports[:min(len(ports), 500)]...)
	f.add(
		bpf.LoadExtension{Num: bpf.ExtVLANTagPresent}, bpf.JumpIf{Val: 0, SkipTrue: 3},
		bpf.LoadExtension{Num: bpf.ExtVLANTag}, bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: 0xfff, SkipFalse: 1}, drop,
	)
	return nil
}

// bridgePorts returns the indexes of the interfaces that belong to another, such as a bridge or a bond.
func bridgePorts() (indexes []uint32, err error) {
	dump, err := syscall.NetlinkRIB(unix.RTM_GETLINK, unix.AF_UNSPEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseNetlinkMessage(dump)
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		if message.Header.Type != unix.RTM_NEWLINK {
			continue
		}
		attributes, err := syscall.ParseNetlinkRouteAttr(&message)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(attributes, func(a syscall.NetlinkRouteAttr) bool { return a.Attr.Type == unix.IFLA_MASTER }) {
			indexes = append(indexes, binary.NativeEndian.Uint32(message.Data[4:]))
		}
	}
	return indexes, nil
}
