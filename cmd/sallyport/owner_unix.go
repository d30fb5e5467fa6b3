//go:build unix

package main

import (
	"os"
	"syscall"
)

// ownerOf returns a file's user ID, or root's if it is not known.
func ownerOf(path string) uint32 {
	if info, err := os.Stat(path); err == nil {
		return info.Sys().(*syscall.Stat_t).Uid
	}
	return 0
}
