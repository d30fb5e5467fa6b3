package iris

import (
	"cmp"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/imaging"
)

// The pupil's radius as a share of the iris's, from bright light to darkness.
const (
	narrowestPupil = 0.17
	widestPupil    = 0.76
)

// eye is a pupil and the limbus, which is the iris's outer boundary.
type eye struct{ pupil, limbus circle }

func (e eye) score() float32 { return sqrt(max(e.pupil.score, 0) * max(e.limbus.score, 0)) }

// pyramid holds the frame at full, half, quarter size and so on. Its circles are in full-size pixels.
type pyramid []*edgeField

func newPyramid(frame *imaging.Plane) pyramid {
	var levels pyramid
	for p := frame; min(p.Width, p.Height) >= 12; p = halve(p) {
		levels = append(levels, newEdgeField(opened(p, 1), 0.06))
	}
	return levels
}

// candidates returns the n best distinct dark discs of any size.
func (p pyramid) candidates(n int) []circle {
	var all, best []circle
	arc := pupilArc()
	for level, field := range p {
		for _, radius := range []float32{4, 4.8, 5.7, 6.8} {
			for _, c := range field.darkDiscs(arc, radius) {
				all = append(all, c.scaled(float32(int(1)<<level)))
			}
		}
	}
	slices.SortFunc(all, func(a, b circle) int { return cmp.Compare(b.score, a.score) })
	for _, c := range all {
		same := func(b circle) bool { return hypot(b.x-c.x, b.y-c.y)+1.5*abs(b.r-c.r) < 0.7*max(b.r, c.r) }
		if len(best) < n && !slices.ContainsFunc(best, same) {
			best = append(best, c)
		}
	}
	return best
}

// search is edgeField.search with each radius taken at the level where it spans 11 to 22 pixels.
func (p pyramid) search(arc []direction, centre circle, reach, least, most float32) circle {
	best := circle{centre.x, centre.y, least, -1}
	for level, field := range p {
		scale := float32(int(1) << level)
		from, to := max(least/scale, 11), min(most/scale, 22)
		if level == 0 {
			from = least
		}
		if c := field.search(arc, centre.scaled(1/scale), max(reach/scale, 1), from, to); c.score > best.score {
			best = c.scaled(scale)
		}
	}
	return best
}

// locate returns the best pair of nested circles. Each dark disc is tried as the pupil, which stands
// out in infrared, and as the iris, which stands out in visible light.
func (p pyramid) locate(discs []circle) eye {
	var best eye
	whole, sides := pupilArc(), limbusArc()
	for _, disc := range discs {
		pupil := p.search(whole, disc.centre(), 0.12*disc.r, 0.88*disc.r, 1.14*disc.r)
		asPupil := eye{pupil, p.search(sides, pupil, 0.3*pupil.r, pupil.r/widestPupil, pupil.r/narrowestPupil)}
		limbus := p.search(sides, disc.centre(), 0.15*disc.r, 0.88*disc.r, 1.14*disc.r)
		asIris := eye{p.search(whole, limbus, 0.15*limbus.r, narrowestPupil*limbus.r, widestPupil*limbus.r), limbus}
		for _, e := range []eye{asPupil, asIris} {
			if e.score() > best.score() {
				best = e
			}
		}
	}
	return best
}
