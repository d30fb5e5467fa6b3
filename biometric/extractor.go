package biometric

import (
	"errors"
	"fmt"

	"github.com/sallyport-gateway/sallyport/features/face"
	"github.com/sallyport-gateway/sallyport/features/finger"
	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/features/iris"
	"github.com/sallyport-gateway/sallyport/shares"
)

// Extractor turns images into templates. It is safe for concurrent use.
type Extractor struct{ faces *face.Extractor }

// NewExtractor returns an extractor that reads faces with the one given.
func NewExtractor(faces *face.Extractor) Extractor { return Extractor{faces} }

// HasFacePack reports whether faces are read with the face pack.
func (x Extractor) HasFacePack() bool { return x.faces.HasPack() }

// Version changes when a trait's stored templates must be rebuilt from their images.
func (x Extractor) Version(trait Trait) string {
	if trait == Face {
		return x.faces.Version()
	}
	return Matcher(trait).ExtractorVersion()
}

// Extract returns the template of an image, or *imaging.Unusable if it must be taken again.
func (x Extractor) Extract(trait Trait, img *imaging.Image) (t Template, err error) {
	if img == nil {
		return t, errors.New("there is no image")
	}
	switch img = prepare(img); trait {
	case Face:
		t.face, err = x.faces.Extract(img)
	case Iris:
		t.iris, err = iris.Extract(img)
	case Fingerprint:
		t.finger, err = finger.Extract(img)
	default:
		err = unknownTrait(trait)
	}
	if err != nil {
		return Template{}, err
	}
	return t, nil
}

// prepare makes an image from a file the same as one that came in shares, and grey the same however it was saved.
func prepare(img *imaging.Image) *imaging.Image { return img.Fit(shares.MaxPixels).Simplest() }

// SampleError says which of several samples could not be used.
type SampleError struct {
	// Index is the sample's place in the list, from 0.
	Index int
	Err   error
}

func (s *SampleError) Error() string { return fmt.Sprintf("sample %d: %v", s.Index+1, s.Err) }
func (s *SampleError) Unwrap() error { return s.Err }
