package train

import (
	"maps"
	"math/rand/v2"
	"slices"

	network "github.com/sallyport-gateway/sallyport/bilstm/train"
	"github.com/sallyport-gateway/sallyport/ids/record"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

const (
	replacedShare   = 0.4  // of an outlier's features
	evenShare       = 0.3  // of those
	headerOnlyShare = 0.15 // of an epoch's examples, which are shown without their content step
)

// lessons makes each epoch's examples: every real row, and fresh outliers. A network that has seen only real rows
// calls whatever is new normal; the outliers teach it where normal traffic ends.
type lessons struct {
	Options
	rng      *rand.Rand
	records  []nslkdd.Record
	normal   []*nslkdd.Record
	distinct [nslkdd.Features][]float64
	width    int
	real     []network.Example
	outliers []float32
	examples []network.Example
}

func newLessons(records []nslkdd.Record, options Options, rng *rand.Rand) *lessons {
	l := &lessons{Options: options, rng: rng, records: records, distinct: distinctValues(records), width: len(nslkdd.Inputs())}
	encoded := make([]float32, 0, len(records)*nslkdd.Steps*l.width)
	for i := range records {
		r, start := &records[i], len(encoded)
		encoded = r.Encode(encoded)
		class, _ := r.Class()
		l.real = append(l.real, network.Example{Sequence: encoded[start:], Class: int(class)})
		if class == nslkdd.Normal {
			l.normal = append(l.normal, r)
		}
	}
	l.outliers = make([]float32, 0, int(l.Outliers*float64(len(records)))*nslkdd.Steps*l.width)
	return l
}

// draw returns examples that are valid until the next draw.
func (l *lessons) draw() []network.Example {
	l.examples = append(l.examples[:0], l.real...)
	encoded := l.outliers
	for range int(l.Outliers * float64(len(l.records))) {
		outlier, start := l.outlier(), len(encoded)
		encoded = outlier.Encode(encoded)
		l.examples = append(l.examples, network.Example{Sequence: encoded[start:], Class: record.Unfamiliar})
	}
	for i := range l.examples {
		if example := &l.examples[i]; l.rng.Float64() < headerOnlyShare {
			example.Sequence = example.Sequence[:nslkdd.HeaderSteps*l.width]
		}
	}
	return l.examples
}

// outlier is a normal row with some features replaced. Most replacements come from another row. The others are drawn
// evenly from the values that the feature ever takes, or the rare ones, such as a failed login, would hardly appear.
func (l *lessons) outlier() nslkdd.Record {
	r := *l.normal[l.rng.IntN(len(l.normal))]
	for f, values := range l.distinct {
		switch chance := l.rng.Float64(); {
		case chance < replacedShare*evenShare:
			r.Values[f] = values[l.rng.IntN(len(values))]
		case chance < replacedShare:
			r.Values[f] = l.records[l.rng.IntN(len(l.records))].Values[f]
		}
	}
	return r
}

func distinctValues(records []nslkdd.Record) (all [nslkdd.Features][]float64) {
	for f := range all {
		seen := map[float64]bool{}
		for i := range records {
			seen[records[i].Values[f]] = true
		}
		all[f] = slices.Sorted(maps.Keys(seen))
	}
	return all
}
