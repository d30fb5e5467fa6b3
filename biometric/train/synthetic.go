package train

import (
	"fmt"

	"github.com/sallyport-gateway/sallyport/biometric"
	"github.com/sallyport-gateway/sallyport/biometric/corpus"
	"github.com/sallyport-gateway/sallyport/features/imaging"
)

const syntheticName = "synthetic"

// Synthetic returns a database of drawn people, whom no test or demo uses.
func Synthetic(trait biometric.Trait, draw func(identity, sample uint64) *imaging.Image, people int, seed uint64) *corpus.Database {
	db := &corpus.Database{Name: syntheticName, Trait: trait, FoldsApart: true}
	for i := range people {
		identity := 1<<40 + seed<<16 + uint64(i)
		subject := &corpus.Subject{Name: fmt.Sprint(i), Person: fmt.Sprint(trait, identity), Fold: i % corpus.Folds}
		for sample := range uint64(biometric.MaxSamples + 1) {
			subject.Samples = append(subject.Samples, &corpus.Sample{
				Path: fmt.Sprint(syntheticName, "/", i, "/", sample),
				Load: func() (*imaging.Image, error) { return draw(identity, sample), nil },
			})
		}
		db.Subjects = append(db.Subjects, subject)
	}
	return db
}
