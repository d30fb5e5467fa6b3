package iris

// The unwrapped iris has a column for each angle and a row for each depth from the pupil outwards.
const (
	columns   = 256
	stripRows = 32
)

// strip is the iris on Daugman's rubber sheet, which undoes distance and the pupil's dilation.
type strip struct {
	texture [stripRows][columns]float32 // departure from the local brightness; 0 where hidden
	visible [stripRows][columns]float32 // 1 or 0
}

func (p *patch) unwrap(s *segmentation) *strip {
	const (
		innermost, outermost = 0.04, 0.92 // clear of the blur of both boundaries
		dark, bright         = 3.5, 5     // in spreads
	)
	out := new(strip)
	for column, d := range compass(columns) {
		x0, y0 := s.pupil.point(d)
		x1, y1 := s.limbus.point(d)
		for row := range stripRows {
			depth := innermost + (outermost-innermost)*(float32(row)+0.5)/stripRows
			x, y := x0+depth*(x1-x0), y0+depth*(y1-y0)
			if p.hiddenAt(x, y) || s.lids.cover(x, y) {
				continue
			}
			departure := (p.grey.Sample(x, y) - s.shade.expected(x, depth)) / s.shade.spread
			// Lashes are darker than any crypt, and stray skin or glare is brighter than any fibre.
			if departure > -dark && departure < bright {
				out.texture[row][column], out.visible[row][column] = departure, 1
			}
		}
	}
	out.flatten()
	return out
}

// flatten takes the running mean of the visible pixels out of each row, so that neither shadows nor
// the borders of the mask leave edges, and evens out the contrast, so that no lash dominates.
func (s *strip) flatten() {
	const reach = 7
	for row := range stripRows {
		values, visible := s.texture[row], &s.visible[row]
		var sum, count float32
		for c := -reach; c < reach; c++ {
			sum, count = sum+values[wrap(c)], count+visible[wrap(c)]
		}
		for c := range columns {
			sum, count = sum+values[wrap(c+reach)], count+visible[wrap(c+reach)]
			v := visible[c] * (values[c] - sum/max(count, 1))
			s.texture[row][c] = v / sqrt(1+0.3*v*v)
			sum, count = sum-values[wrap(c-reach)], count-visible[wrap(c-reach)]
		}
	}
}

// wrap brings a column into the strip, whose ends meet.
func wrap(column int) int { return column & (columns - 1) }

// visibleShare is the share of the iris that nothing hides.
func (s *strip) visibleShare() float32 {
	var sum float32
	for row := range s.visible {
		for _, v := range &s.visible[row] {
			sum += v
		}
	}
	return sum / (stripRows * columns)
}
