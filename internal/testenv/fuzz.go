package testenv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"runtime/metrics"
)

// Allocated returns about how many bytes the process allocates while run runs, garbage included.
func Allocated(run func()) int {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	run()
	metrics.Read(sample)
	return int(sample[0].Value.Uint64() - before)
}

// WithPNGChecksums returns a PNG file with its checksums mended, as a forger would. A fuzzer cannot get past them by itself.
func WithPNGChecksums(file []byte) []byte {
	const signature, frame = 8, 12
	file = bytes.Clone(file)
	for rest := file[min(signature, len(file)):]; len(rest) >= frame; {
		size := min(binary.BigEndian.Uint32(rest), uint32(len(rest)-frame))
		binary.BigEndian.PutUint32(rest[8+size:], crc32.ChecksumIEEE(rest[4:8+size]))
		rest = rest[frame+size:]
	}
	return file
}
