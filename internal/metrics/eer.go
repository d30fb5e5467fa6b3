package metrics

import (
	"math"
	"slices"
)

// EqualErrorRate returns the mean of the false-accept and false-reject rates at the threshold where they are closest.
// Higher scores are closer matches.
func EqualErrorRate(genuine, impostor []float64) float64 {
	genuine, impostor = slices.Sorted(slices.Values(genuine)), slices.Sorted(slices.Values(impostor))
	below := func(sorted []float64, threshold float64) float64 {
		n, _ := slices.BinarySearch(sorted, threshold)
		return float64(n) / float64(len(sorted))
	}
	rate, gap := math.NaN(), math.Inf(1)
	for _, threshold := range slices.Concat(genuine, impostor) {
		rejects, accepts := below(genuine, threshold), 1-below(impostor, threshold)
		if math.Abs(rejects-accepts) < gap {
			rate, gap = (rejects+accepts)/2, math.Abs(rejects-accepts)
		}
	}
	return rate
}
