package vault

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sallyport-gateway/sallyport/internal/atomicfile"
)

// A key file holds one key a line, as this prefix and 64 hex digits. It holds two while a rotation is under way.
const keyPrefix = "sallyport-master-key-1:"

// KeyFile is the path of the master key.
type KeyFile string

// Read returns the keys, of which there is at least one.
func (f KeyFile) Read() ([]Key, error) {
	text, err := os.ReadFile(string(f))
	if err != nil {
		return nil, fmt.Errorf("reading the master key: %w", err)
	}
	var keys []Key
	for _, line := range strings.Fields(string(text)) {
		digits, ok := strings.CutPrefix(line, keyPrefix)
		raw, err := hex.DecodeString(digits)
		if !ok || err != nil || len(raw) != len(Key{}) {
			return nil, fmt.Errorf("%s is not a master key: it should be %q and 64 hex digits", f, keyPrefix)
		}
		keys = append(keys, Key(raw))
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("the master key is missing: %s is empty", f)
	}
	return keys, nil
}

// Write replaces the file.
func (f KeyFile) Write(keys ...Key) error {
	var text []byte
	for _, key := range keys {
		text = fmt.Appendf(text, "%s%x\n", keyPrefix, key[:])
	}
	err := os.MkdirAll(filepath.Dir(string(f)), 0o700)
	if err == nil {
		err = atomicfile.WriteBytes(string(f), text)
	}
	if err != nil {
		return fmt.Errorf("writing the master key: %w", err)
	}
	return nil
}

// Find returns the key with this ID.
func (f KeyFile) Find(id string) (Key, error) {
	keys, err := f.Read()
	if err != nil {
		return Key{}, fmt.Errorf("%w; the database is sealed by master key %s, and nothing in it opens without that key", err, id)
	}
	for _, key := range keys {
		if key.ID() == id {
			return key, nil
		}
	}
	return Key{}, fmt.Errorf("wrong master key: %s holds key %s, but the database is sealed by key %s", f, keys[0].ID(), id)
}
