//go:build unix

package proxy

import "syscall"

// isQuiet reports whether a socket is open with nothing to read. If it is not, a byte may be lost.
func isQuiet(fd uintptr) bool {
	var one [1]byte
	_, err := syscall.Read(int(fd), one[:])
	return err == syscall.EAGAIN
}
