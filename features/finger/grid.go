package finger

import (
	"math"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/internal/vec"
)

// cellSize is the side, in pixels at 500 dpi, of the squares in which ridge flow counts as uniform.
const cellSize = 8

// smooth returns a coarse plane blurred by a Gaussian. Beyond the edge it reads zeros, so callers
// divide by a smoothed weight where they need a mean.
func smooth(p *imaging.Plane, sigma float64) *imaging.Plane {
	return &imaging.Plane{Width: p.Width, Height: p.Height, Pix: smoothLayers(p.Pix, p.Width, p.Height, 1, sigma)}
}

// smoothLayers is smooth for a grid that holds depth values in each cell.
func smoothLayers(values []float32, width, height, depth int, sigma float64) []float32 {
	reach := int(2.4*sigma + 0.5)
	weights := make([]float32, 2*reach+1)
	var total float32
	for i := range weights {
		weights[i] = gaussian(float64(i-reach), sigma)
		total += weights[i]
	}
	across, down := make([]float32, len(values)), make([]float32, len(values))
	stride := width * depth
	for i, w := range weights {
		for y := range height {
			addShifted(across[y*stride:][:stride], values[y*stride:][:stride], (i-reach)*depth, w/total)
		}
	}
	for i, w := range weights {
		addShifted(down, across, (i-reach)*stride, w/total)
	}
	return down
}

func addShifted(dst, src []float32, shift int, weight float32) {
	n := len(dst) - max(shift, -shift)
	if n > 0 {
		vec.Axpy(weight, src[max(shift, 0):][:n], dst[max(-shift, 0):][:n])
	}
}

// weightedMean returns the local mean of values, each counting as much as its weight.
func weightedMean(values, weights *imaging.Plane, sigma float64) *imaging.Plane {
	both := make([]float32, 2*len(values.Pix))
	for i, w := range weights.Pix {
		both[2*i], both[2*i+1] = w*values.Pix[i], w
	}
	both = smoothLayers(both, values.Width, values.Height, 2, sigma)
	mean := imaging.NewPlane(values.Width, values.Height)
	for i := range mean.Pix {
		mean.Pix[i] = both[2*i] / (both[2*i+1] + 1e-12)
	}
	return mean
}

// filled returns a plane that holds one value everywhere.
func filled(width, height int, value float32) *imaging.Plane {
	p := imaging.NewPlane(width, height)
	for i := range p.Pix {
		p.Pix[i] = value
	}
	return p
}

// quantile sorts values and returns the one that the given share of them lies below.
func quantile(values []float32, share float64) float32 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)-1))]
}

func gaussian(x, sigma float64) float32 { return float32(math.Exp(-x * x / (2 * sigma * sigma))) }

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// ramp rises from 0 at low to 1 at high.
func ramp(x, low, high float32) float32 { return min(max((x-low)/(high-low), 0), 1) }
