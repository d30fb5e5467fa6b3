package biometric

import (
	"fmt"

	"github.com/sallyport-gateway/sallyport/features/face"
	"github.com/sallyport-gateway/sallyport/features/finger"
	"github.com/sallyport-gateway/sallyport/features/iris"
)

// Matcher is one way of comparing a trait. Each is trained and calibrated by itself.
type Matcher string

// The matchers.
const (
	FaceMatcher        = Matcher(Face)
	FacePackMatcher    = FaceMatcher + "+pack"
	IrisMatcher        = Matcher(Iris)
	FingerprintMatcher = Matcher(Fingerprint)
)

// Matchers returns every matcher.
func Matchers() []Matcher {
	return []Matcher{FaceMatcher, FacePackMatcher, IrisMatcher, FingerprintMatcher}
}

// MatcherFor returns the matcher that compares a trait, with or without the face pack.
func MatcherFor(trait Trait, pack bool) Matcher {
	if trait == Face && pack {
		return FacePackMatcher
	}
	return Matcher(trait)
}

// RegionInputs names the numbers that a comparison holds for each region.
func (m Matcher) RegionInputs() []string {
	switch m {
	case IrisMatcher:
		return iris.InputNames[:]
	case FingerprintMatcher:
		return finger.InputNames[:]
	}
	return face.InputNames[:]
}

// ExtractorVersion changes when the matcher's templates or comparisons do.
func (m Matcher) ExtractorVersion() string {
	switch m {
	case IrisMatcher:
		return fmt.Sprint(iris.Version)
	case FingerprintMatcher:
		return fmt.Sprint(finger.Version)
	}
	return face.ShippedVersion()
}

// Comparison is how alike a probe and one enrolled sample are.
type Comparison struct {
	Matcher Matcher
	// Score is the matcher's own summary. Higher is closer.
	Score float32
	// Regions holds the RegionInputs of one region after another.
	Regions []float32
}

// Compare compares two templates of one trait.
func Compare(probe, enrolled Template) (Comparison, error) {
	var out Comparison
	switch trait := probe.Trait(); {
	case trait == "" || enrolled.Trait() == "":
		return out, errEmptyTemplate
	case trait != enrolled.Trait():
		return out, fmt.Errorf("a probe of the %s cannot be compared with an enrolled %s", trait, enrolled.Trait())
	case trait == Face:
		c := face.Compare(probe.face, enrolled.face)
		out = Comparison{MatcherFor(Face, c.Pack), c.Score, make([]float32, 0, face.RegionCount*face.RegionInputs)}
		for _, region := range c.Regions {
			out.Regions = append(out.Regions, region[:]...)
		}
	case trait == Iris:
		c := iris.Compare(probe.iris, enrolled.iris)
		out = Comparison{IrisMatcher, c.Score, make([]float32, 0, iris.RegionCount*iris.RegionInputs)}
		for _, region := range c.Regions {
			out.Regions = append(out.Regions, region[:]...)
		}
	default:
		c := finger.Compare(probe.finger, enrolled.finger)
		out = Comparison{FingerprintMatcher, c.Score, make([]float32, 0, finger.RegionCount*finger.RegionInputs)}
		for _, region := range c.Regions {
			out.Regions = append(out.Regions, region[:]...)
		}
	}
	return out, nil
}

// StepInputs names the inputs of one step of a Sequence.
func (m Matcher) StepInputs() []string {
	var names []string
	for _, prefix := range []string{"closest_", "mean_"} {
		for _, name := range m.RegionInputs() {
			names = append(names, prefix+name)
		}
	}
	return append(names, "closest_score", "mean_score", "one_over_samples")
}

// Sequence lays out a probe's comparisons with the enrolled samples for the network, one step a region.
// A step holds that region for the closest sample and for the mean of all, so the order of enrolment does not matter.
func Sequence(comparisons []Comparison) []float32 {
	closest, share := comparisons[0], 1/float32(len(comparisons))
	mean := Comparison{Regions: make([]float32, len(closest.Regions))}
	for _, c := range comparisons {
		if c.Score > closest.Score {
			closest = c
		}
		mean.Score += share * c.Score
		for i, v := range c.Regions {
			mean.Regions[i] += share * v
		}
	}
	width := len(closest.Matcher.RegionInputs())
	steps := make([]float32, 0, len(mean.Regions)/width*(2*width+3))
	for at := 0; at < len(mean.Regions); at += width {
		steps = append(steps, closest.Regions[at:at+width]...)
		steps = append(steps, mean.Regions[at:at+width]...)
		steps = append(steps, closest.Score, mean.Score, share)
	}
	return steps
}
