package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/sallyport-gateway/sallyport/bilstm"
	"github.com/sallyport-gateway/sallyport/internal/vec"
)

func newModel(tb testing.TB, inputs, classes int, shape bilstm.Shape) *bilstm.Model {
	model, err := bilstm.New("test", bilstm.Numbered("x", inputs), bilstm.Numbered("c", classes), shape, 1)
	if err != nil {
		tb.Fatal(err)
	}
	return model
}

// whichCameFirst makes noisy sequences of mixed lengths in which two marks appear; the class is their order.
func whichCameFirst(seed uint64, n int) []Example {
	rng := rand.New(rand.NewPCG(seed, 0))
	examples := make([]Example, n)
	for i := range examples {
		steps := 2 + rng.IntN(8)
		sequence := make([]float32, 2*steps)
		for j := range sequence {
			sequence[j] = 100 + float32(rng.NormFloat64())
		}
		at := rng.Perm(steps)
		sequence[2*at[0]] += 20
		sequence[2*at[1]+1] += 20
		examples[i].Sequence = sequence
		if at[0] < at[1] {
			examples[i].Class = 1
		}
	}
	return examples
}

func fitted(t *testing.T, examples []Example, options Options) *bilstm.Model {
	t.Helper()
	model := newModel(t, 2, 2, bilstm.Shape{Recurrent: 8, Hidden: 8})
	Standardize(model, examples)
	if err := Fit(t.Context(), model, examples, options); err != nil {
		t.Fatal(err)
	}
	return model
}

func TestFitLearnsOrder(t *testing.T) {
	model := fitted(t, whichCameFirst(1, 1000), Options{BatchSize: 32})
	if loss, accuracy := Loss(model, whichCameFirst(2, 500)); accuracy < 0.99 || loss > 0.05 {
		t.Errorf("loss %g and accuracy %g on fresh sequences", loss, accuracy)
	}
}

func TestTheSeedDecidesTheWeights(t *testing.T) {
	examples := whichCameFirst(1, 101)
	first := fitted(t, examples, Options{Seed: 1, BatchSize: 10})
	if slices.Equal(first.Weights, fitted(t, examples, Options{Seed: 2, BatchSize: 10}).Weights) {
		t.Error("another seed gave the same weights")
	}
	for _, kernels := range vec.Supported() {
		if kernels == vec.Portable && kernels != vec.Best() {
			continue // it rounds products that the others fuse
		}
		if !slices.Equal(first.Weights, fitted(t, examples, Options{Seed: 1, BatchSize: 10, Kernels: &kernels}).Weights) {
			t.Errorf("%s gave other weights", kernels)
		}
	}
}

// Six floats get memory that is aligned to 16 bytes only every other time.
func TestTheWeightsDoNotDependOnWhereMemoryLies(t *testing.T) {
	var first []float32
	for run := range 20 {
		model := newModel(t, 2, 6, bilstm.Shape{Hidden: 4})
		if err := Fit(t.Context(), model, whichCameFirst(1, 40), Options{Epochs: 2, BatchSize: 20}); err != nil {
			t.Fatal(err)
		}
		if run == 0 {
			first = model.Weights
		} else if !slices.Equal(first, model.Weights) {
			t.Fatalf("run %d gave other weights", run)
		}
	}
}

func TestWeightsAndTargetsSetTheProbability(t *testing.T) {
	same := []float32{1, 2}
	for name, examples := range map[string][]Example{
		"weights": {{Sequence: same, Class: 0}, {Sequence: same, Class: 1, Weight: 3}},
		"target":  {{Sequence: same, Target: []float32{0.25, 0.75}}},
	} {
		model := fitted(t, examples, Options{Epochs: 300, BatchSize: len(examples)})
		if p := model.NewScorer().Probabilities(same)[1]; math.Abs(float64(p)-0.75) > 0.01 {
			t.Errorf("%s: probability %g, want 0.75", name, p)
		}
	}
}

func TestFitEndsOnTheMeanOfTheBestEpochs(t *testing.T) {
	var seen [][]float32
	model := fitted(t, whichCameFirst(1, 50), Options{Epochs: 4, KeepBest: 2, Validate: func(m *bilstm.Model) float64 {
		seen = append(seen, slices.Clone(m.Weights))
		return []float64{1, 5, 2, math.NaN()}[len(seen)-1]
	}})
	for i, w := range model.Weights {
		if want := (seen[0][i] + seen[2][i]) / 2; math.Abs(float64(w-want)) > 1e-6 {
			t.Fatalf("weight %d is %g, want %g", i, w, want)
		}
	}
}

func TestFitLetsGoOfItsExamples(t *testing.T) {
	sequence := make([]float32, 64)
	held := weak.Make(&sequence[0])
	fitted(t, []Example{{Sequence: sequence}}, Options{Epochs: 1})
	runtime.GC()
	if held.Value() != nil {
		t.Error("an example is still reachable")
	}
}

func TestFitRefuses(t *testing.T) {
	for want, examples := range map[string][]Example{
		"no examples":     nil,
		"not whole steps": {{Sequence: []float32{1, 2, 3}}},
		"class 2":         {{Sequence: []float32{1, 2}, Class: 2}},
		"negative":        {{Sequence: []float32{1, 2}, Weight: -1}},
		"not finite":      {{Sequence: []float32{1, float32(math.NaN())}}},
	} {
		err := Fit(t.Context(), newModel(t, 2, 2, bilstm.Shape{Recurrent: 4, Hidden: 4}), examples, Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want one with %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Fit(ctx, newModel(t, 2, 2, bilstm.Shape{Hidden: 4}), whichCameFirst(1, 5), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v after cancelling", err)
	}
}

func BenchmarkFit(b *testing.B) {
	model := newModel(b, 48, 5, bilstm.Shape{Hidden: 32})
	examples := make([]Example, 4096)
	for i := range examples {
		examples[i] = Example{Sequence: slices.Repeat([]float32{0.1, float32(i % 5), -1}, 128), Class: i % 5}
	}
	if err := Fit(b.Context(), model, examples, Options{Epochs: b.N}); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(b.N*len(examples))/b.Elapsed().Seconds(), "sequences/s")
}
