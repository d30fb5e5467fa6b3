package shares

import "github.com/sallyport-gateway/sallyport/features/imaging"

// The layout stacks the planes, and within each puts the odd rows before the even ones and likewise the columns,
// counting from 1. It hides nothing by itself: the secrecy is all in the XOR.

func shuffle(layout []byte, img *imaging.Image) {
	eachRow(img, layout, func(row, odd, even []byte) {
		for i := range even {
			odd[i], even[i] = row[2*i], row[2*i+1]
		}
		if len(odd) > len(even) {
			odd[len(even)] = row[len(row)-1]
		}
	})
}

func unshuffle(img *imaging.Image, layout []byte) {
	eachRow(img, layout, func(row, odd, even []byte) {
		for i := range even {
			row[2*i], row[2*i+1] = odd[i], even[i]
		}
		if len(odd) > len(even) {
			row[len(row)-1] = odd[len(even)]
		}
	})
}

// eachRow pairs every row of the image with the two halves of its place in the layout.
func eachRow(img *imaging.Image, layout []byte, visit func(row, odd, even []byte)) {
	width, oddRows, oddColumns := img.Width, (img.Height+1)/2, (img.Width+1)/2
	for c := range img.Channels {
		for y := range img.Height {
			place := layout[(c*img.Height+y%2*oddRows+y/2)*width:][:width]
			visit(img.Channel(c)[y*width:][:width], place[:oddColumns], place[oddColumns:])
		}
	}
}
