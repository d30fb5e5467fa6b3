package biometric

import "sort"

// Curve maps a reading to evidence. Its points rise in both.
type Curve []Point

// Point says what evidence one reading is.
type Point struct {
	Reading  float64  `json:"reading"`
	Evidence Evidence `json:"evidence"`
}

// Evidence interpolates between the points, and continues the line past the last.
func (c Curve) Evidence(reading float64) Evidence {
	next := 1 + sort.Search(len(c)-2, func(i int) bool { return c[i+1].Reading >= reading })
	a, b := c[next-1], c[next]
	return max(0, a.Evidence+(b.Evidence-a.Evidence)*Evidence((reading-a.Reading)/(b.Reading-a.Reading)))
}

func (c Curve) rises() bool {
	for i := 1; i < len(c); i++ {
		if c[i].Reading <= c[i-1].Reading || c[i].Evidence <= c[i-1].Evidence {
			return false
		}
	}
	return len(c) >= 2
}
