// Package bilstm is the network behind both doors: a recurrent layer with PReLU, a bidirectional LSTM whose output is
// h = o·sigmoid(tanh(c)), a dense layer and softmax. It knows nothing of packets or people.
//
// Start with [Load] or [New], and give each goroutine its own [Scorer]. Package train fits the weights.
// A sequence is a flat []float32 of any number of steps, each Shape.Inputs wide, oldest first.
package bilstm

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/sallyport-gateway/sallyport/internal/vec"
)

// Cell names the function that makes an LSTM's output from its state.
type Cell string

const (
	// Hybrid is h = o·sigmoid(tanh(c)). It is the zero value.
	Hybrid Cell = ""
	// Standard is h = o·tanh(c).
	Standard Cell = "standard"
)

// Limits on a shape, far above any in use, so that a model file cannot ask for much memory.
const (
	maxWidth   = 1 << 14
	maxWeights = 1 << 24
)

// Shape gives the sizes of the layers.
type Shape struct {
	Inputs    int  `json:"inputs"`    // values in one step
	Recurrent int  `json:"recurrent"` // units of the PReLU layer; 0 leaves it out
	Hidden    int  `json:"hidden"`    // units of each direction of the LSTM; 0 leaves a plain recurrent network
	Classes   int  `json:"classes"`
	Cell      Cell `json:"cell,omitempty"`
}

func (s Shape) check() error {
	switch {
	case s.Inputs < 1 || s.Classes < 2 || s.Recurrent < 0 || s.Hidden < 0 || s.Recurrent == 0 && s.Hidden == 0:
		return fmt.Errorf("shape %+v needs an input, a layer and two classes", s)
	case max(s.Inputs, s.Recurrent, s.Hidden, s.Classes) > maxWidth || s.Size() > maxWeights:
		return fmt.Errorf("shape %+v is past the limit of %d units a layer or %d weights", s, maxWidth, maxWeights)
	case s.Cell != Hybrid && s.Cell != Standard:
		return fmt.Errorf("unknown cell %q", s.Cell)
	}
	return nil
}

// lstmInputs is the width of what the LSTM reads.
func (s Shape) lstmInputs() int {
	if s.Recurrent > 0 {
		return s.Recurrent
	}
	return s.Inputs
}

// summary is the width of what the dense layer reads: the last state of each direction.
func (s Shape) summary() int {
	if s.Hidden > 0 {
		return 2 * s.Hidden
	}
	return s.Recurrent
}

// Size returns the number of weights.
func (s Shape) Size() int {
	size := (s.Inputs+s.Recurrent+2)*s.Recurrent + (s.summary()+1)*s.Classes
	return size + 2*(s.lstmInputs()+s.Hidden+1)*4*s.Hidden
}

// Layer is one affine map, x·Input + state·State + Bias. The dense layer has no State.
type Layer struct {
	Input, State vec.Matrix
	Bias         []float32
}

// Layers is a view of a network's weights, or of their gradient.
type Layers struct {
	LSTM      [2]Layer // forwards, then backwards; columns are the input, forget, candidate and output gates
	Recurrent Layer
	Slopes    []float32
	Dense     Layer
}

// Layers divides a slice of Size weights among the layers.
func (s Shape) Layers(weights []float32) Layers {
	take := func(rows, cols int) vec.Matrix {
		m := vec.Dense(weights[:rows*cols:rows*cols], rows, cols)
		weights = weights[rows*cols:]
		return m
	}
	layer := func(inputs, state, outputs int) Layer {
		return Layer{take(inputs, outputs), take(state, outputs), take(1, outputs).Data}
	}
	var l Layers
	for direction := range l.LSTM {
		l.LSTM[direction] = layer(s.lstmInputs(), s.Hidden, 4*s.Hidden)
	}
	l.Recurrent = layer(s.Inputs, s.Recurrent, s.Recurrent)
	l.Slopes = take(1, s.Recurrent).Data
	l.Dense = layer(s.summary(), 0, s.Classes)
	return l
}

func (s Shape) randomWeights(seed uint64) []float32 {
	rng := rand.New(rand.NewPCG(seed, 0x5a11))
	fill := func(m vec.Matrix, gain float64) {
		bound := gain * math.Sqrt(3/float64(m.Rows))
		for i := range m.Data {
			m.Data[i] = float32(bound * (2*rng.Float64() - 1))
		}
	}
	weights := vec.Make(s.Size())
	l := s.Layers(weights)
	fill(l.Recurrent.Input, 1)
	fill(l.Recurrent.State, 0.5) // below 1, so that the state fades rather than grows
	for i := range l.Slopes {
		l.Slopes[i] = 0.25
	}
	for _, lstm := range l.LSTM {
		fill(lstm.Input, 1)
		fill(lstm.State, 1)
		for i := range s.Hidden {
			lstm.Bias[s.Hidden+i] = 1 // start by remembering
		}
	}
	fill(l.Dense.Input, 1)
	return weights
}
