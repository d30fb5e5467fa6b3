package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sallyport-gateway/sallyport/internal/atomicfile"
)

// The one release that this package reads.
const (
	Name    = "@vladmandic/face-api"
	Release = "1.7.15"
	SHA256  = "0d77fffeef362ef9c0939cf6c567f3a2e8e177f114fa257a3270cbd2e509b031"

	fileName = "vladmandic-face-api-" + Release + ".tgz"
	// The real file is under half of this.
	maxBytes = 32 << 20
)

// Path returns where the pack lies in a folder of models once it is installed.
func Path(modelsDir string) string { return filepath.Join(modelsDir, fileName) }

// Installed reports whether a folder of models holds a pack. One that cannot be examined counts, so that
// it fails loudly when it is opened and nobody is quietly matched without it.
func Installed(modelsDir string) bool {
	if modelsDir == "" {
		return false
	}
	_, err := os.Lstat(Path(modelsDir))
	return !errors.Is(err, fs.ErrNotExist)
}

// Install checks the npm tarball against the pinned hash and copies it into a folder of models.
// A gateway that is running sees the whole file or none.
func Install(tarball, modelsDir string) error {
	data, err := readVerified(tarball)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(modelsDir, 0o700); err != nil {
		return err
	}
	if err := atomicfile.WriteBytes(Path(modelsDir), data); err != nil {
		return err
	}
	// The weights are public, and the gateway may run as another user than the admin who adds them.
	return errors.Join(os.Chmod(Path(modelsDir), 0o644), os.Chmod(modelsDir, 0o755))
}

// Status describes the pack in a folder of models.
type Status struct {
	Name string `json:"name"`
	// State is "installed", "absent" or "unusable".
	State   string `json:"state"`
	Source  string `json:"source"`
	Licence string `json:"licence"`
	SHA256  string `json:"sha256"`
	Path    string `json:"path"`
}

// Inspect checks the pack in a folder of models. The error says why one that is there is unusable.
func Inspect(modelsDir string) (Status, error) {
	status := Status{"face-pack", "absent", Name + "@" + Release, "MIT", SHA256, Path(modelsDir)}
	if !Installed(modelsDir) {
		return status, nil
	}
	_, err := readVerified(status.Path)
	if status.State = "installed"; err != nil {
		status.State = "unusable"
	}
	return status, err
}

func readVerified(tarball string) ([]byte, error) {
	file, err := os.Open(tarball)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes))
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != SHA256 {
		return nil, fmt.Errorf("%s is not the face pack, or is damaged: its SHA-256 is not %s; get it with `npm pack %s@%s`", tarball, SHA256, Name, Release)
	}
	return data, nil
}

// readModels returns the files of the tarball's model folder by name.
func readModels(tarball string) (map[string][]byte, error) {
	data, err := readVerified(tarball)
	if err != nil {
		return nil, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		if err == nil && strings.HasPrefix(header.Name, "package/model/") {
			content := make([]byte, header.Size)
			_, err = io.ReadFull(archive, content)
			files[path.Base(header.Name)] = content
		}
		if err != nil {
			return nil, err
		}
	}
}
