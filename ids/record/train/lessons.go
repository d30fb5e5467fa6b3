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
	blendShare      = 0.3  // of the outliers; the others are scrambled
	borrowedShare   = 0.6  // of a blend's features
	replacedShare   = 0.4  // of a scrambled row's features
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
	attacks  [][]*nslkdd.Record // by type
	distinct [nslkdd.Features][]float64
	width    int
	real     []network.Example
	outliers []float32
	examples []network.Example
}

func newLessons(records []nslkdd.Record, options Options, rng *rand.Rand) *lessons {
	l := &lessons{Options: options, rng: rng, records: records, distinct: distinctValues(records), width: len(nslkdd.Inputs())}
	encoded := make([]float32, 0, len(records)*nslkdd.Steps*l.width)
	byLabel := map[string][]*nslkdd.Record{}
	for i := range records {
		r, start := &records[i], len(encoded)
		encoded = r.Encode(encoded)
		class, _ := r.Class()
		l.real = append(l.real, network.Example{Sequence: encoded[start:], Class: int(class)})
		if class == nslkdd.Normal {
			l.normal = append(l.normal, r)
		} else {
			byLabel[r.Label] = append(byLabel[r.Label], r)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		l.attacks = append(l.attacks, byLabel[label])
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

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// outlier is a normal row with some of its features replaced.
func (l *lessons) outlier() nslkdd.Record {
	r := *pick(l.rng, l.normal)
	if l.rng.Float64() < blendShare {
		l.blend(&r)
	} else {
		l.scramble(&r)
	}
	return r
}

// blend takes features from one attack. Every type is as likely, so the rare ones get as wide a margin as the common ones.
func (l *lessons) blend(r *nslkdd.Record) {
	for f, value := range pick(l.rng, pick(l.rng, l.attacks)).Values {
		if l.rng.Float64() < borrowedShare {
			r.Values[f] = value
		}
	}
}

// scramble takes each replacement from another row, or else evenly from the values that the feature ever has.
// Without the second kind, rare values such as a failed login would hardly appear.
func (l *lessons) scramble(r *nslkdd.Record) {
	for f, values := range l.distinct {
		switch chance := l.rng.Float64(); {
		case chance < replacedShare*evenShare:
			r.Values[f] = pick(l.rng, values)
		case chance < replacedShare:
			r.Values[f] = l.records[l.rng.IntN(len(l.records))].Values[f]
		}
	}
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
