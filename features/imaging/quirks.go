package imaging

import (
	"bytes"
	"encoding/binary"
	"image"
	"io"

	"golang.org/x/image/bmp"
	"golang.org/x/image/webp"
)

// webpDecode stretches a lossy image to the full range. VP8 keeps brightness from 16 to 235,
// and the decoder hands that over in a type that means 0 to 255.
func webpDecode(r io.Reader) (image.Image, error) {
	decoded, err := webp.Decode(r)
	lossy, _ := decoded.(*image.YCbCr)
	if translucent, ok := decoded.(*image.NYCbCrA); ok {
		lossy = &translucent.YCbCr
	}
	if err == nil && lossy != nil {
		stretch(lossy.Y, 16, 0, 255.0/219)
		stretch(lossy.Cb, 128, 128, 255.0/224)
		stretch(lossy.Cr, 128, 128, 255.0/224)
	}
	return decoded, err
}

func stretch(samples []uint8, from, to, gain float32) {
	var table [256]uint8
	for v := range table {
		table[v] = uint8(clamp((float32(v)-from)*gain+to, 255) + 0.5)
	}
	for i, v := range samples {
		samples[i] = table[v]
	}
}

// Places in a BMP file's headers.
const (
	bmpPixelsAt      = 10
	bmpDepthAt       = 28
	bmpCompressionAt = 30
	bmpResolutionAt  = 38
)

// splitRLE returns a run-length encoded BMP's headers, marked as uncompressed, and its runs.
// ImageMagick and GIMP write these for 8-bit images, and the decoder does not read them. Any other file comes back whole.
func splitRLE(r io.Reader) (headers, runs []byte, err error) {
	const rle8 = "\x08\x00\x01\x00\x00\x00"
	data, err := io.ReadAll(r)
	if len(data) < bmpResolutionAt || !bytes.HasPrefix(data[bmpDepthAt:], []byte(rle8)) {
		return data, nil, err
	}
	data[bmpCompressionAt] = 0
	start := min(int64(binary.LittleEndian.Uint32(data[bmpPixelsAt:])), int64(len(data)))
	return data[:start], data[start:], err
}

func bmpConfig(r io.Reader) (image.Config, error) {
	const longestHeaders = 14 + 124 + 4*256
	headers, _, err := splitRLE(io.LimitReader(r, longestHeaders))
	if err != nil {
		return image.Config{}, err
	}
	return bmp.DecodeConfig(bytes.NewReader(headers))
}

func bmpDecode(r io.Reader) (image.Image, error) {
	headers, runs, err := splitRLE(r)
	if err != nil {
		return nil, err
	}
	var rows []byte
	if len(runs) > 0 {
		config, err := bmp.DecodeConfig(bytes.NewReader(headers))
		if err != nil {
			return nil, err
		}
		if rows, err = expandRuns(runs, (config.Width+3)&^3, config.Height); err != nil {
			return nil, err
		}
	}
	return bmp.Decode(io.MultiReader(bytes.NewReader(headers), bytes.NewReader(rows)))
}

func expandRuns(runs []byte, stride, height int) ([]byte, error) {
	const endOfLine, endOfImage, move = 0, 1, 2
	rows := make([]byte, stride*height)
	for x, y := 0, 0; y < height; {
		if len(runs) < 2 {
			return nil, io.ErrUnexpectedEOF
		}
		count, value := int(runs[0]), runs[1]
		runs = runs[2:]
		x = min(x, stride)
		switch rest := rows[y*stride+x : (y+1)*stride]; {
		case count > 0:
			for i := range min(count, len(rest)) {
				rest[i] = value
			}
			x += count
		case value == endOfLine:
			x, y = 0, y+1
		case value == endOfImage:
			return rows, nil
		case len(runs) < (int(value)+1)&^1:
			return nil, io.ErrUnexpectedEOF
		case value == move:
			x, y, runs = x+int(runs[0]), y+int(runs[1]), runs[2:]
		default:
			x += copy(rest, runs[:value])
			runs = runs[(int(value)+1)&^1:]
		}
	}
	return rows, nil
}
