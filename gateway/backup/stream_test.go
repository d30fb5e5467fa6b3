package backup

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAStreamOpensOnlyWhole(t *testing.T) {
	key, err := newFrames("passphrase", make([]byte, saltSize))
	if err != nil {
		t.Fatal(err)
	}
	sealedFrame := frameSize + key.aead.Overhead()
	open := func(sealed []byte) ([]byte, error) {
		return io.ReadAll(&decrypter{frames: key, in: bytes.NewReader(sealed), frame: make([]byte, sealedFrame)})
	}
	random := rand.NewChaCha8([32]byte{1})
	for _, size := range []int{0, 1, frameSize - 1, frameSize, frameSize + 1, 3 * frameSize} {
		plain := make([]byte, size)
		_, _ = random.Read(plain)
		var out bytes.Buffer
		e := &encrypter{frames: key, out: &out}
		for piece := range slices.Chunk(plain, 1+int(random.Uint64()%frameSize*2)) {
			if _, err := e.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
		sealed := out.Bytes()
		if opened, err := open(sealed); err != nil || !bytes.Equal(opened, plain) {
			t.Errorf("%d bytes came back as %d, %v", size, len(opened), err)
		}
		damaged := [][]byte{sealed[:len(sealed)-1], sealed[:size/frameSize*sealedFrame], append(bytes.Clone(sealed), 0)}
		if size > frameSize {
			damaged = append(damaged, sealed[sealedFrame:])
		}
		for i, stream := range damaged {
			if _, err := open(stream); err == nil {
				t.Errorf("%d bytes opened with damage %d", size, i)
			}
		}
	}
}
