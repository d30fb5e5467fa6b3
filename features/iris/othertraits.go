package iris

import (
	"image"

	"github.com/sallyport-gateway/sallyport/features/imaging"
)

// detail is the strength of a picture's fine structure, in grey levels and as a share of all its contrast.
type detail struct{ level, share float32 }

func (d detail) ridged() bool  { return d.share > 0.15 && d.level > 3.3 }
func (d detail) blurred() bool { return d.share < 0.04 }

func measureDetail(img *imaging.Image) detail {
	factor := max(1, round(side(img)/400))
	grey := shrink(img, image.Rect(0, 0, img.Width, img.Height), factor).Blur(1)
	broad := grey.Blur(4)
	var mean, fine, contrast float32
	for _, v := range grey.Pix {
		mean += v / float32(len(grey.Pix))
	}
	for i, v := range grey.Pix {
		fine += abs(v - broad.Pix[i])
		contrast += abs(v - mean)
	}
	return detail{fine / float32(len(grey.Pix)), fine / max(contrast, 1)}
}

// faceLikeness is the most that two eyes and a mouth, at any place and scale, are darker than the skin around them.
func faceLikeness(frame *imaging.Plane) float32 {
	const half = 4 // of the distance between the eyes
	var best float32
	for short := float32(15); short < 56; short *= 1.17 {
		scale := short / float32(min(frame.Width, frame.Height))
		p := frame.Resize(round(scale*float32(frame.Width)), round(scale*float32(frame.Height))).Blur(0.8)
		for y := 1; y < p.Height-2*half-1; y++ {
			eyes, cheeks := p.Row(y), p.Row(y+half)
			for x := half + 1; x < p.Width-half-1; x++ {
				left, right := eyes[x-half], eyes[x+half]
				skin := min(cheeks[x-half], cheeks[x+half])
				mouth := min(p.Row(y + 2*half)[x], p.Row(y + 2*half + 1)[x])
				darker := min(eyes[x]-max(left, right), cheeks[x-half]-left, cheeks[x+half]-right, 3*(skin-mouth))
				best = max(best, darker/(skin+30))
			}
		}
	}
	return best
}
