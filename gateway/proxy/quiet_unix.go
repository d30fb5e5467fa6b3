//go:build unix

package proxy

import (
	"errors"
	"syscall"
)

// isQuietSocket reports whether a socket is open with nothing to read.
func isQuietSocket(fd uintptr) bool {
	var one [1]byte
	_, _, err := syscall.Recvfrom(int(fd), one[:], syscall.MSG_PEEK)
	return errors.Is(err, syscall.EAGAIN)
}
