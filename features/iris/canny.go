package iris

// cell is a place in the code.
type cell struct{ row, column int }

// edgeLayer describes the Canny edges of the strip by the direction in which brightness rises across
// them. Each edge also claims its neighbours, since a thin line never falls twice on the same cells.
func (s *strip) edgeLayer(usable *[codeRows][columns]bool) layer {
	down, _ := wave(1, 0)
	around, _ := wave(1.4, 0)
	smooth := filterDown(&s.texture, down).filterAround(around)
	const rowWeight = 0.7 // rows lie further apart than columns
	var gx, gy, strength response
	for row := range codeRows {
		above, below := &smooth[max(row-1, 0)], &smooth[min(row+1, codeRows-1)]
		for c := range columns {
			if usable[row][c] {
				gx[row][c] = smooth[row][wrap(c+2)] - smooth[row][wrap(c-2)]
				gy[row][c] = (below[c] - above[c]) * rowWeight
				strength[row][c] = hypot(gx[row][c], gy[row][c])
			}
		}
	}
	var l layer
	for _, e := range canny(&gx, &gy, &strength) {
		x, y := gx[e.row][e.column], gy[e.row][e.column]
		for part, along := range [4]float32{x, y, (x + y) * 0.707, (x - y) * 0.707} {
			if abs(along) < 0.38*strength[e.row][e.column] {
				continue // nearly along the edge, so its sign is chance
			}
			for c := e.column - 2; c <= e.column+2; c++ {
				l[wrap(c)].set(e.row, part, along > 0)
			}
		}
	}
	return l
}

// canny thins a gradient to its ridges, and keeps the strong ones with the weak ones that touch them.
func canny(gx, gy, strength *response) []cell {
	var sum, count float32
	for row := range strength {
		for _, v := range &strength[row] {
			if v > 0 {
				sum, count = sum+v, count+1
			}
		}
	}
	strong := 0.8 * sum / max(count, 1)
	at := func(row, c int) float32 {
		if row < 0 || row >= codeRows {
			return 0
		}
		return strength[row][wrap(c)]
	}
	var edges []cell
	var weak [codeRows][columns]bool
	for row := range strength {
		for c, v := range &strength[row] {
			if v <= strong/2 {
				continue
			}
			dx, dy := round(1.3*gx[row][c]/v), round(1.3*gy[row][c]/v)
			switch {
			case v < at(row+dy, c+dx) || v < at(row-dy, c-dx):
			case v > strong:
				edges = append(edges, cell{row, c})
			default:
				weak[row][c] = true
			}
		}
	}
	for i := 0; i < len(edges); i++ {
		e := edges[i]
		for row := max(e.row-1, 0); row <= min(e.row+1, codeRows-1); row++ {
			for c := e.column - 1; c <= e.column+1; c++ {
				if weak[row][wrap(c)] {
					weak[row][wrap(c)] = false
					edges = append(edges, cell{row, wrap(c)})
				}
			}
		}
	}
	return edges
}
