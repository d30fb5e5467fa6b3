//go:build unix && (!linux || race)

package fastconn

import "syscall"

// IsQuiet reports whether a socket is open with nothing to read. If it is not, a byte may be lost.
func IsQuiet(fd uintptr) bool {
	var one [1]byte
	_, err := syscall.Read(int(fd), one[:])
	return err == syscall.EAGAIN
}
