package imaging

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"strings"

	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"
)

// Limits on what Decode accepts. The pixel count is checked from the header, before memory is taken for it.
const (
	MaxFileBytes = 256 << 20
	MaxPixels    = 128_000_000
	MaxSide      = 30_000
)

// Decoders allocate for the size that a header claims. Past trustedPixels, the file must be long enough to back the claim.
const (
	trustedPixels = 4_000_000
	// deflated is more pixels a byte than PNG, GIF or run lengths can hold.
	deflated = 10_000
	// faxed is more than a blank page reaches in TIFF's Group 4. Lossless WebP has no bound at all.
	faxed = 100_000
)

const readable = "JPEG, PNG, BMP, TIFF, PGM, GIF or WebP"

type format struct {
	name string
	// magic lists the ways in which a file can begin; "?" is any byte.
	magic    []string
	config   func(io.Reader) (image.Config, error)
	decode   func(io.Reader) (image.Image, error)
	metadata func([]byte) metadata
	// densest is the most pixels that a byte of a whole file stands for.
	densest int
}

// formats without a decoder are listed so that an error can name them.
var formats = []format{
	{"JPEG", []string{"\xff\xd8\xff"}, jpeg.DecodeConfig, jpeg.Decode, jpegMetadata, 1024},
	{"PNG", []string{PNGSignature}, png.DecodeConfig, png.Decode, pngMetadata, deflated},
	{"BMP", []string{"BM????\x00\x00\x00\x00"}, bmpConfig, bmpDecode, bmpMetadata, deflated},
	{"TIFF", []string{"II*\x00", "MM\x00*"}, tiff.DecodeConfig, tiff.Decode, tiffMetadata, faxed},
	{"PGM", []string{"P2", "P5"}, netpbmConfig, netpbmDecode, nil, 1},
	{"PPM", []string{"P3", "P6"}, netpbmConfig, netpbmDecode, nil, 1},
	{"GIF", []string{"GIF87a", "GIF89a"}, gif.DecodeConfig, gif.Decode, nil, deflated},
	{"WebP", []string{"RIFF????WEBPVP8 "}, webp.DecodeConfig, webpDecode, nil, faxed}, // lossy, with nothing else
	{"WebP", []string{"RIFF????WEBP"}, webp.DecodeConfig, webpDecode, webpMetadata, MaxPixels},
	{name: "AVIF", magic: []string{"????ftypavi"}},
	{name: "HEIC", magic: []string{"????ftyphe", "????ftypmif1", "????ftypmsf1"}},
	{name: "WSQ", magic: []string{"\xff\xa0\xff"}},
	{name: "JPEG 2000", magic: []string{"\x00\x00\x00\x0cjP  ", "\xff\x4f\xff\x51"}},
	{name: "JPEG XL", magic: []string{"\x00\x00\x00\x0cJXL ", "\xff\x0a"}},
	{name: "BigTIFF", magic: []string{"II+\x00", "MM\x00+"}},
	{name: "PDF", magic: []string{"%PDF-"}},
}

// Open decodes the image in a file. Errors name the file.
func Open(path string) (*Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	m, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Decode reads an image, turns it upright and lays anything transparent on white.
// A file that can hold only greys gives one channel, and any other gives three.
func Decode(r io.Reader) (*Image, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case len(data) > MaxFileBytes:
		return nil, fmt.Errorf("the file is larger than %d MiB", MaxFileBytes>>20)
	}
	for _, f := range formats {
		if f.matches(data) {
			return f.read(data)
		}
	}
	return nil, errors.New("the file is not a " + readable + " image")
}

func (f format) matches(data []byte) bool {
	for _, magic := range f.magic {
		same := len(data) >= len(magic)
		for i := 0; same && i < len(magic); i++ {
			same = magic[i] == '?' || magic[i] == data[i]
		}
		if same {
			return true
		}
	}
	return false
}

func (f format) read(data []byte) (*Image, error) {
	if f.decode == nil {
		return nil, fmt.Errorf("%s files cannot be read: save the image as %s", f.name, readable)
	}
	config, err := f.config(bytes.NewReader(data))
	if err != nil {
		return nil, f.unreadable(err)
	}
	if err := checkSize(config.Width, config.Height); err != nil {
		return nil, err
	}
	if pixels := config.Width * config.Height; pixels > trustedPixels && pixels/f.densest > len(data) {
		return nil, fmt.Errorf("the %s file is cut short: %d bytes cannot show %d by %d pixels", f.name, len(data), config.Width, config.Height)
	}
	decoded, err := f.decode(bytes.NewReader(data))
	if err != nil {
		return nil, f.unreadable(err)
	}
	m := convert(decoded)
	if err := checkSize(m.Width, m.Height); err != nil {
		return nil, err
	}
	if f.metadata != nil {
		meta := f.metadata(data)
		m = m.upright(meta.orientation)
		m.DPI = meta.dpi
	}
	return m, nil
}

func (f format) unreadable(err error) error {
	if errors.Is(err, io.EOF) || strings.Contains(err.Error(), io.ErrUnexpectedEOF.Error()) {
		return fmt.Errorf("the %s file is cut short", f.name)
	}
	return fmt.Errorf("the %s file is damaged, or of a kind that must be saved as PNG first: %w", f.name, err)
}

func checkSize(width, height int) error {
	if width <= 0 || height <= 0 {
		return errors.New("the image has no pixels")
	}
	if width > MaxSide || height > MaxSide || width*height > MaxPixels {
		return fmt.Errorf("the image is %d by %d pixels; the limit is %d megapixels, and %d pixels a side",
			width, height, MaxPixels/1_000_000, MaxSide)
	}
	return nil
}
