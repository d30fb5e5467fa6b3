package proxy

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// isQuietSocket reports whether a socket is open with nothing to read.
func isQuietSocket(fd uintptr) bool {
	const readable = 0x0100 // POLLRDNORM; errors and hang-ups are always reported
	poll := struct {
		fd              uintptr
		events, revents int16
	}{fd: fd, events: readable}
	ready, _, _ := wsaPoll.Call(uintptr(unsafe.Pointer(&poll)), 1, 0)
	return int32(ready) == 0
}
