//go:build !linux

package capture

import (
	"fmt"
	"runtime"

	"github.com/sallyport-gateway/sallyport/features/flow"
)

// Live is a running capture, which only Linux has.
type Live struct{}

// Listen returns ErrUnavailable.
func Listen(LiveOptions) (*Live, error) {
	return nil, fmt.Errorf("%w: it needs Linux, and this is %s", ErrUnavailable, runtime.GOOS)
}

// Read returns ErrUnavailable.
func (*Live) Read(func(*flow.Packet, Direction)) error { return ErrUnavailable }

// Configure returns ErrUnavailable.
func (*Live) Configure(LiveOptions) error { return ErrUnavailable }

// Stats returns zeros.
func (*Live) Stats() LiveStats { return LiveStats{} }

// Close does nothing.
func (*Live) Close() error { return nil }
