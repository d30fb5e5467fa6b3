//go:build unix

package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sallyport-gateway/sallyport/internal/testenv"
)

func TestRootLeavesAFileReadableByItsService(t *testing.T) {
	testenv.Root(t)
	const owner, group = 1234, 5678
	path := filepath.Join(t.TempDir(), "master.key")
	err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chown(path, owner, group), os.Chmod(path, 0o664), WriteBytes(path, []byte("new")))
	info, statErr := os.Stat(path)
	if err != nil || statErr != nil {
		t.Fatal(err, statErr)
	}
	if ids := info.Sys().(*syscall.Stat_t); ids.Uid != owner || ids.Gid != group || info.Mode().Perm() != 0o640 {
		t.Errorf("it belongs to %d:%d with mode %v", ids.Uid, ids.Gid, info.Mode())
	}
}
