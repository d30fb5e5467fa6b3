// Package imaging reads the images that people and scanners save, and holds the filters that the traits share.
package imaging

import "github.com/sallyport-gateway/sallyport/internal/vec"

// Image is an upright picture with 8 bits a sample.
type Image struct {
	Width, Height int
	// Channels is 1 for grey or 3 for red, green and blue.
	Channels int
	// Pix holds one whole plane after another, each row by row.
	Pix []uint8
	// DPI is the scanner's resolution, or 0 if unknown.
	DPI int
}

// New returns a black image.
func New(width, height, channels int) *Image {
	return &Image{Width: width, Height: height, Channels: channels, Pix: make([]uint8, width*height*channels)}
}

// Channel returns one plane of Pix, not a copy.
func (m *Image) Channel(c int) []uint8 {
	size := m.Width * m.Height
	return m.Pix[c*size : (c+1)*size]
}

// Plane is one channel in floating point, row by row. Brightness runs from 0 to 255.
type Plane struct {
	Width, Height int
	Pix           []float32
}

// NewPlane returns a plane of zeros.
func NewPlane(width, height int) *Plane {
	return &Plane{Width: width, Height: height, Pix: make([]float32, width*height)}
}

// Row returns one row of Pix, not a copy.
func (p *Plane) Row(y int) []float32 {
	return p.Pix[y*p.Width : (y+1)*p.Width]
}

// Luma returns the image's brightness, weighted as in ITU-R BT.601.
func (m *Image) Luma() *Plane {
	p := NewPlane(m.Width, m.Height)
	weights := []float32{1}
	if m.Channels == 3 {
		weights = []float32{0.299, 0.587, 0.114}
	}
	vec.WeightedByteSum(p.Pix, m.Pix, len(p.Pix), weights)
	return p
}
