//go:build unix

package atomicfile

import (
	"os"
	"syscall"
)

// keepOwner stops a command run by root from taking a file away from the service that reads it.
func keepOwner(file *os.File, replaced string) error {
	if info, err := os.Stat(replaced); err == nil && os.Geteuid() == 0 {
		owner := info.Sys().(*syscall.Stat_t)
		return file.Chown(int(owner.Uid), int(owner.Gid))
	}
	return nil
}
