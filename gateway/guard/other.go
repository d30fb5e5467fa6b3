//go:build !linux

package guard

import (
	"errors"
	"net"
	"net/netip"
)

var errNoFirewall = errors.New("it needs nftables, which only Linux has")

type firewall struct{}

func newFirewall() (*firewall, error) { return nil, errNoFirewall }

func (*firewall) start([]uint16, []netip.Prefix) error { return errNoFirewall }
func (*firewall) write([]blocked, bool) error          { return errNoFirewall }
func (*firewall) remove() error                        { return nil }

// hasUnsentData cannot tell here, so only a blocked write shows a slow reader.
func hasUnsentData(net.Conn) bool { return false }
