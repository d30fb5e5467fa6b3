package train

import (
	"math"
	"slices"

	"github.com/sallyport-gateway/sallyport/internal/vec"
)

// Best keeps the N sets of weights with the lowest losses of those offered to it.
type Best struct {
	N    int
	kept []snapshot // lowest loss first
}

type snapshot struct {
	loss    float64
	weights []float32
}

// Offer keeps a copy of weights if their loss is among the lowest so far. Of equal losses, the later wins.
func (b *Best) Offer(loss float64, weights []float32) {
	at := 0
	for at < len(b.kept) && b.kept[at].loss < loss {
		at++
	}
	if at < b.N && !math.IsNaN(loss) {
		b.kept = slices.Insert(b.kept, at, snapshot{loss, slices.Clone(weights)})
		b.kept = b.kept[:min(len(b.kept), b.N)]
	}
}

// Mean sets weights to the mean of those kept. If none are, it leaves them as they are.
func (b *Best) Mean(weights []float32) {
	if len(b.kept) > 0 {
		clear(weights)
	}
	for _, s := range b.kept {
		vec.Axpy(1/float32(len(b.kept)), s.weights, weights)
	}
}
