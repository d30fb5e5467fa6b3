package face

import (
	"math"
	"slices"

	"github.com/sallyport-gateway/sallyport/features/face/internal/warp"
	"github.com/sallyport-gateway/sallyport/features/imaging"
)

const (
	// A face is too dark when even its brightest twentieth is below this, so that dark skin in fair light passes.
	darkest = 32
	// It is washed out when more than half of it is above this.
	brightest = 250
	// leastSharpness is the least ratio of fine to coarse detail in an aligned face.
	leastSharpness = 0.15
)

// levels returns the brightness below which a twentieth, a half and all but a twentieth of the pixels lie.
func levels(pixels []float32) (low, middle, high int) {
	var below [256]int
	for _, v := range pixels {
		below[uint8(v)]++
	}
	for i := 1; i < len(below); i++ {
		below[i] += below[i-1]
	}
	level := func(twentieths int) int {
		i, _ := slices.BinarySearch(below[:], max(len(pixels)*twentieths/20, 1))
		return i
	}
	return level(1), level(10), level(19)
}

// judge returns what is wrong with an aligned face, if anything. It looks from the brows to the mouth.
func judge(aligned *imaging.Plane) imaging.Cause {
	inner := imaging.NewPlane(52, 56)
	for y := range inner.Height {
		copy(inner.Row(y), aligned.Row(y + 18)[14:])
	}
	switch _, middle, high := levels(inner.Pix); {
	case high < darkest:
		return imaging.TooDark
	case middle > brightest:
		return imaging.TooBright
	case sharpness(inner) < leastSharpness:
		return imaging.Blurred
	}
	return ""
}

// sharpness compares two bands of detail, along the axis where the finer is weaker, since motion blurs only one.
// The finest band of all is left out, because noise fills it.
func sharpness(p *imaging.Plane) float32 {
	p = p.Blur(0.6)
	bend := func(dx, dy int) (energy float32) {
		step := dy*p.Width + dx
		for y := 4; y < p.Height-4; y++ {
			for i := y*p.Width + 4; i < (y+1)*p.Width-4; i++ {
				d := 2*p.Pix[i] - p.Pix[i-step] - p.Pix[i+step]
				energy += d * d
			}
		}
		return energy
	}
	return warp.Sqrt(min(bend(1, 0)/(bend(3, 0)+1), bend(0, 1)/(bend(0, 3)+1)))
}

// whyNoFace guesses the most useful advice for a picture in which no face was found.
func whyNoFace(picture *warp.Pyramid) imaging.Cause {
	const side = 96
	width, height := float32(picture.Width), float32(picture.Height)
	view := func(pixels int, scale float32) *imaging.Plane {
		half := scale * float32(pixels-1) / 2
		return picture.Cut(warp.Place(scale, 0, width/2-half, height/2-half), pixels, pixels)
	}
	whole := view(side, min(width, height)/side)
	low, middle, high := levels(whole.Pix)
	switch {
	case high-low < 4:
		return imaging.Blank
	case showsRidges(view(2*side, max(min(width, height)/400, 1))) || showsEye(whole):
		return imaging.WrongTrait
	case high < darkest:
		return imaging.TooDark
	case middle > brightest && low > 160:
		return imaging.TooBright
	case sharpness(whole) < leastSharpness:
		return imaging.Blurred
	}
	return imaging.NoFace
}

// showsRidges reports whether much of a view is covered in parallel lines that turn from place to place, as a fingerprint is.
func showsRidges(view *imaging.Plane) bool {
	const block = 24
	fine, coarse := view.Blur(1), view.Blur(4)
	var ridged int
	var headings warp.Point
	for top := 1; top+block < view.Height; top += block {
		for left := 1; left+block < view.Width; left += block {
			var xx, yy, xy, crossings float32
			for y := top; y < top+block; y++ {
				for i := y*view.Width + left; i < y*view.Width+left+block; i++ {
					dx, dy := fine.Pix[i+1]-fine.Pix[i-1], fine.Pix[i+view.Width]-fine.Pix[i-view.Width]
					xx, yy, xy = xx+dx*dx, yy+dy*dy, xy+dx*dy
					if here := fine.Pix[i] > coarse.Pix[i]; here != (fine.Pix[i+1] > coarse.Pix[i+1]) || here != (fine.Pix[i+view.Width] > coarse.Pix[i+view.Width]) {
						crossings++
					}
				}
			}
			if aligned := warp.Sqrt((xx-yy)*(xx-yy) + 4*xy*xy); aligned > 0.5*(xx+yy) && xx+yy > 30*block*block && crossings > 0.14*block*block {
				ridged++
				headings.X, headings.Y = headings.X+(xx-yy)/aligned, headings.Y+2*xy/aligned
			}
		}
	}
	return ridged >= 16 && headings.Distance(warp.Point{}) < 0.98*float32(ridged)
}

// showsEye reports whether a view holds a dark disc inside a ring, with something brighter still on both sides of that.
func showsEye(view *imaging.Plane) bool {
	view = view.Blur(1)
	around := func(x, y int, radius, angle float32) float32 {
		p := warp.Place(radius, angle, float32(x), float32(y)).Apply(warp.Point{X: 1})
		return view.Sample(p.X, p.Y)
	}
	low, _, _ := levels(view.Pix)
	for y := view.Height / 5; y < 4*view.Height/5; y += 2 {
		for x := view.Width / 8; x < 7*view.Width/8; x += 2 {
			if view.Row(y)[x] > float32(low+8) {
				continue
			}
			for radius := float32(4); radius < 20; radius *= 1.2 {
				edges := 0
				for i := range 12 {
					angle := float32(i) * math.Pi / 6
					if around(x, y, radius+2, angle)-around(x, y, radius-2, angle) > 14 {
						edges++
					} else if i-edges > 0 {
						break
					}
				}
				wide := max(3.3*radius, 28)
				if edges >= 11 && min(around(x, y, wide, 0.2)-around(x, y, radius+3, 0.2), around(x, y, wide, math.Pi-0.2)-around(x, y, radius+3, math.Pi-0.2)) > 12 {
					return true
				}
			}
		}
	}
	return false
}
