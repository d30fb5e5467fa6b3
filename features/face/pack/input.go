package pack

import (
	"github.com/sallyport-gateway/sallyport/features/face/internal/warp"
	"github.com/sallyport-gateway/sallyport/features/imaging"
	"github.com/sallyport-gateway/sallyport/internal/conv"
)

func crop(a *conv.Arena, img *imaging.Image, f warp.Frame, pose warp.Affine) conv.Map {
	return input(a, img, pose.After(f.ToFace()), f.Width, f.Height, [3]float32{122.782, 117.001, 104.298})
}

// input samples the image in colour, less the mean colour that the network was trained with. Edges are extended.
// Each sample weighs four pixels: the nearest ones, or where the image shrinks, four spread over the area that it stands for.
func input(a *conv.Arena, img *imaging.Image, t warp.Affine, width, height int, mean [3]float32) conv.Map {
	m := a.NewMap(height, width, 3)
	red, green, blue := img.Channel(0), img.Channel(1%img.Channels), img.Channel(2%img.Channels)
	gap := max(int(t.Scale()/2+0.5), 1)
	shrinks := t.Scale() > 1.8
	// place returns the two lines of pixels around a coordinate, and the second's weight.
	place := func(at float32, length int) (first, second int, share float32) {
		at -= float32(gap-1) / 2
		if !(at > 0) {
			return 0, 0, 0
		}
		first = min(int(at), length-1)
		if share = at - float32(int(at)); shrinks {
			share = 0.5
		}
		return first, min(first+gap, length-1), share
	}
	for y := range height {
		start, row := t.Apply(warp.Point{Y: float32(y)}), m.Row(y)
		for x := range width {
			left, right, across := place(start.X+t.XX*float32(x), img.Width)
			top, bottom, down := place(start.Y+t.YX*float32(x), img.Height)
			top, bottom = top*img.Width, bottom*img.Width
			w11 := across * down
			w01, w10 := across-w11, down-w11
			w00 := 1 - across - w10
			sample := func(plane []uint8) float32 {
				return w00*float32(plane[top+left]) + w01*float32(plane[top+right]) + w10*float32(plane[bottom+left]) + w11*float32(plane[bottom+right])
			}
			out := (*[3]float32)(row[3*x:])
			out[0], out[1], out[2] = (sample(red)-mean[0])*(1.0/255), (sample(green)-mean[1])*(1.0/255), (sample(blue)-mean[2])*(1.0/255)
		}
	}
	return m
}
