package finger

import "math"

// point is a position, a displacement or a complex number. Go's complex64 multiplies in double
// precision, which is markedly slower.
type point struct{ x, y float32 }

func (p point) plus(q point) point     { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point    { return point{p.x - q.x, p.y - q.y} }
func (p point) scaled(s float32) point { return point{p.x * s, p.y * s} }
func (p point) dot(q point) float32    { return p.x*q.x + p.y*q.y }
func (p point) squared() float32       { return p.dot(p) }
func (p point) length() float32        { return sqrt(p.dot(p)) }

// times is the complex product: it turns p by the angle of q.
func (p point) times(q point) point { return point{p.x*q.x - p.y*q.y, p.x*q.y + p.y*q.x} }

// timesConjugate turns p back by the angle of q.
func (p point) timesConjugate(q point) point { return point{p.x*q.x + p.y*q.y, p.y*q.x - p.x*q.y} }

// angle counts 256ths of a turn, so that byte arithmetic wraps it.
type angle uint8

const (
	quarterTurn = 64
	halfTurn    = 128
	fullTurn    = 256
)

var unitCircle = func() (circle [fullTurn]point) {
	for i := range circle {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / fullTurn)
		circle[i] = point{float32(cos), float32(sin)}
	}
	return circle
}()

func (a angle) unit() point { return unitCircle[a] }

// size is the distance from zero, whichever way round is shorter.
func (a angle) size() int { return int(min(a, -a)) }

// heading returns the angle of p, by a polynomial that is exact to well within one step.
func (p point) heading() angle {
	x, y := max(p.x, -p.x), max(p.y, -p.y)
	slope := min(x, y) / (max(x, y) + 1e-20)
	a := angle(slope*(32+(1-slope)*(9.97+2.7*slope)) + 0.5)
	if y > x {
		a = quarterTurn - a
	}
	if p.x < 0 {
		a = halfTurn - a
	}
	if p.y < 0 {
		a = -a
	}
	return a
}
