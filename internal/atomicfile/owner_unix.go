//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"syscall"
)

// keepOwner stops a command run by root from taking a file away from the service that reads it,
// as its owner or through its group.
func keepOwner(file *os.File, replaced string) error {
	if info, err := os.Stat(replaced); err == nil && os.Geteuid() == 0 {
		owner := info.Sys().(*syscall.Stat_t)
		return errors.Join(file.Chown(int(owner.Uid), int(owner.Gid)), file.Chmod(0o600|info.Mode()&0o040))
	}
	return nil
}
