package biometric

import (
	"encoding"
	"errors"
	"fmt"

	"github.com/sallyport-gateway/sallyport/features/face"
	"github.com/sallyport-gateway/sallyport/features/finger"
	"github.com/sallyport-gateway/sallyport/features/iris"
)

// Template is what is kept of one image of one trait. It never changes, so copies may be shared between goroutines.
type Template struct {
	face   *face.Template
	iris   *iris.Template
	finger *finger.Template
}

// The first byte of a stored template. What follows is the trait's own format, with its version.
const (
	faceTag byte = iota + 1
	irisTag
	fingerTag
)

var errEmptyTemplate = errors.New("the template is empty")

// Trait returns the template's trait, or "" for the zero Template.
func (t Template) Trait() Trait {
	switch {
	case t.face != nil:
		return Face
	case t.iris != nil:
		return Iris
	case t.finger != nil:
		return Fingerprint
	}
	return ""
}

func (t Template) matcher() Matcher {
	return MatcherFor(t.Trait(), t.face != nil && t.face.HasEmbedding())
}

// MarshalBinary returns the template for storage. The bytes are as sensitive as the image.
func (t Template) MarshalBinary() ([]byte, error) {
	switch t.Trait() {
	case Face:
		return tagged(faceTag, t.face)
	case Iris:
		return tagged(irisTag, t.iris)
	case Fingerprint:
		return tagged(fingerTag, t.finger)
	}
	return nil, errEmptyTemplate
}

func tagged(tag byte, inner encoding.BinaryMarshaler) ([]byte, error) {
	data, err := inner.MarshalBinary()
	if err != nil {
		return nil, err
	}
	return append([]byte{tag}, data...), nil
}

// UnmarshalBinary reads what MarshalBinary wrote. It refuses a template from another version of the extractor.
func (t *Template) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return errEmptyTemplate
	}
	var read Template
	var inner encoding.BinaryUnmarshaler
	switch data[0] {
	case faceTag:
		read.face = new(face.Template)
		inner = read.face
	case irisTag:
		read.iris = new(iris.Template)
		inner = read.iris
	case fingerTag:
		read.finger = new(finger.Template)
		inner = read.finger
	default:
		return fmt.Errorf("the template is of kind %d, which this Sallyport does not know", data[0])
	}
	if err := inner.UnmarshalBinary(data[1:]); err != nil {
		return err
	}
	*t = read
	return nil
}
