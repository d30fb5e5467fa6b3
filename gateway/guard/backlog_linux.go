package guard

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// hasUnsentData sees a slow reader whose reply fitted in the socket's buffer, so that no write blocks.
func hasUnsentData(c net.Conn) (unsent bool) {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed socket has none
			n, err := unix.IoctlGetInt(int(fd), unix.SIOCOUTQNSD)
			unsent = err == nil && n > 0
		})
	}
	return unsent
}
