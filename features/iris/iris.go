// Package iris turns a close-up of one eye into a code, and compares codes.
//
// Extract finds the pupil and the limbus with Daugman's operator, masks reflections, lids and lashes,
// unwraps what is left, and keeps its Gabor phase and Canny edges. Compare searches over the tilt of
// the head. Every length is relative to the iris that was found, so no step assumes a camera.
package iris

import (
	"image"

	"github.com/sallyport-gateway/sallyport/features/imaging"
)

const (
	// searchSide is the side of a square with about as many pixels as the frame in which the eye is sought.
	searchSide = 140
	// leastRadius is the smallest iris, in the image's pixels, that shows any texture.
	leastRadius = 20
)

// Extract returns the template of the eye in the image, or *imaging.Unusable if it must be taken again.
// It is safe for concurrent use.
func Extract(img *imaging.Image) (*Template, error) {
	factor := max(1, round(sqrt(float32(img.Width*img.Height))/searchSide))
	if min(img.Width, img.Height) < max(3*leastRadius, 24*factor) {
		return nil, retake(imaging.TooSmall)
	}
	frame := shrink(img, image.Rect(0, 0, img.Width, img.Height), factor)
	levels := newPyramid(frame)
	found := levels.locate(levels.candidates(5))
	if found.score() < 0.2 {
		return nil, retake(imaging.NoEye)
	}
	p := newPatch(img, eye{found.pupil.scaled(float32(factor)), found.limbus.scaled(float32(factor))})
	s := p.segment()
	sheet := p.unwrap(s)
	if sheet.visibleShare() < 0.15 {
		return nil, retake(imaging.EyeClosed)
	}
	return encode(sheet), nil
}

func retake(cause imaging.Cause) error { return &imaging.Unusable{Cause: cause} }
