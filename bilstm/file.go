package bilstm

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sallyport-gateway/sallyport/internal/atomicfile"
	"github.com/sallyport-gateway/sallyport/internal/vec"
)

// A model file is the magic, the format version, the length of the header, the header as JSON, the weights as float32,
// and the SHA-256 of all that. Numbers are little-endian.
const (
	magic = "SPBILSTM"
	// FormatVersion is the version of the files that this package writes and reads.
	FormatVersion = 1

	prefixSize  = len(magic) + 8
	maxHeader   = 4 << 20
	maxFileSize = prefixSize + maxHeader + 4*maxWeights + sha256.Size
)

// ErrNotModel is the error for a file that is not even a damaged model.
var ErrNotModel = errors.New("not a Sallyport model file")

// MarshalBinary returns the model's file. Equal models give equal bytes.
func (m *Model) MarshalBinary() ([]byte, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	header, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	if len(header) > maxHeader {
		return nil, fmt.Errorf("the model's header is larger than %d MiB", maxHeader>>20)
	}
	data := binary.LittleEndian.AppendUint32([]byte(magic), FormatVersion)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(header)))
	data, err = binary.Append(append(data, header...), binary.LittleEndian, m.Weights)
	sum := sha256.Sum256(data)
	return append(data, sum[:]...), err
}

// Parse reads a model from the bytes of its file.
func Parse(data []byte) (*Model, error) {
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil, ErrNotModel
	}
	if len(data) < prefixSize+sha256.Size {
		return nil, errors.New("the model file is damaged: it is cut short")
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != FormatVersion {
		return nil, fmt.Errorf("the model file has format version %d, but this Sallyport reads version %d; upgrade it", version, FormatVersion)
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("the model file is larger than %d MiB", maxFileSize>>20)
	}
	body, sum := data[:len(data)-sha256.Size], data[len(data)-sha256.Size:]
	if sha256.Sum256(body) != [sha256.Size]byte(sum) {
		return nil, errors.New("the model file is damaged: its checksum does not match")
	}
	m, err := parseBody(body[prefixSize:], binary.LittleEndian.Uint32(body[len(magic)+4:]))
	if err != nil {
		return nil, fmt.Errorf("the model file is not valid: %w", err)
	}
	return m, nil
}

func parseBody(body []byte, headerSize uint32) (*Model, error) {
	if headerSize > uint32(min(len(body), maxHeader)) || len(body[headerSize:])%4 != 0 {
		return nil, errors.New("its header has the wrong length")
	}
	m := &Model{Thresholds: map[string]float64{}, Provenance: map[string]string{}}
	if err := json.Unmarshal(body[:headerSize], m); err != nil {
		return nil, err
	}
	m.Weights = vec.Make(len(body[headerSize:]) / 4)
	if _, err := binary.Decode(body[headerSize:], binary.LittleEndian, m.Weights); err != nil {
		return nil, err
	}
	return m, m.Check()
}

// Load reads a model file.
func Load(path string) (*Model, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxFileSize)+1))
	if err != nil {
		return nil, err
	}
	m, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Save writes the model's file. A crash leaves either the old file or the new one.
func (m *Model) Save(path string) error {
	data, err := m.MarshalBinary()
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o644) // renaming would replace a pipe or a device
	}
	if err := atomicfile.WriteBytes(path, data); err != nil {
		return err
	}
	return os.Chmod(path, 0o644) // the gateway seldom runs as the user who trained it
}
