package imaging

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"io"
	"iter"
	"math"
	"slices"
)

// PNGSignature begins every PNG file.
const PNGSignature = "\x89PNG\r\n\x1a\n"

// chunkFrame is the length, type and checksum around a chunk's data.
const chunkFrame = 12

// EncodePNG writes the image without loss, with its resolution if that is known.
func (m *Image) EncodePNG(w io.Writer) error {
	var buffer bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&buffer, m.Standard()); err != nil {
		return err
	}
	file := buffer.Bytes()
	if m.DPI > 0 {
		const afterHeader, inMetres = len(PNGSignature) + chunkFrame + 13, 1
		perMetre := binary.BigEndian.AppendUint32(nil, uint32(math.Round(float64(m.DPI)/metresPerInch)))
		file = slices.Insert(file, afterHeader, AppendPNGChunk(nil, "pHYs", slices.Concat(perMetre, perMetre, []byte{inMetres}))...)
	}
	_, err := w.Write(file)
	return err
}

// Standard returns the image as the standard library's encoders take it. A grey image shares its pixels with the result.
func (m *Image) Standard() image.Image {
	bounds := image.Rect(0, 0, m.Width, m.Height)
	if m.Channels == 1 {
		return &image.Gray{Pix: m.Pix, Stride: m.Width, Rect: bounds}
	}
	out := image.NewRGBA(bounds)
	red, green, blue := m.Channel(0), m.Channel(1), m.Channel(2)
	for i := range red {
		*(*[4]uint8)(out.Pix[4*i:]) = [4]uint8{red[i], green[i], blue[i], 255}
	}
	return out
}

// AppendPNGChunk appends one chunk with its length and checksum.
func AppendPNGChunk(file []byte, kind string, body []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(body)))
	start := len(file)
	file = append(append(file, kind...), body...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}

// PNGChunks yields the type and data of a file's chunks, and stops at the first that is cut short or fails its checksum.
func PNGChunks(file []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rest, ok := bytes.CutPrefix(file, []byte(PNGSignature))
		for ok && len(rest) >= chunkFrame {
			end := 8 + int64(binary.BigEndian.Uint32(rest))
			if end+4 > int64(len(rest)) || crc32.ChecksumIEEE(rest[4:end]) != binary.BigEndian.Uint32(rest[end:]) {
				return
			}
			ok = yield(string(rest[4:8]), rest[8:end])
			rest = rest[end+4:]
		}
	}
}
