package corpus

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/sallyport-gateway/sallyport/biometric"
)

// Pair is two samples of a database, compared by the matcher alone.
type Pair struct {
	First, Second     *Sample
	FirstOf, SecondOf *Subject
	// Score is higher for closer samples, and NaN if either could not be used.
	Score float32
}

// Pairs visits each pair of samples once, in order.
func (db *Database) Pairs(ctx context.Context, visit func(Pair) error) error {
	var all []probe
	for _, subject := range db.Subjects {
		for _, sample := range subject.Samples {
			all = append(all, probe{sample, subject})
		}
	}
	const batchRows = 32
	for start := 0; start < len(all); start += batchRows {
		rows := make([][]Pair, min(batchRows, len(all)-start))
		err := Parallel(ctx, len(rows), func(i int) (err error) {
			rows[i], err = db.pairsWith(all[start+i], all[start+i+1:])
			return err
		})
		for _, row := range rows {
			for i := 0; err == nil && i < len(row); i++ {
				err = visit(row[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *Database) pairsWith(first probe, rest []probe) ([]Pair, error) {
	pairs := make([]Pair, 0, len(rest))
	for _, second := range rest {
		if db.FoldsApart && first.of.Fold != second.of.Fold {
			continue
		}
		pair := Pair{first.Sample, second.Sample, first.of, second.of, float32(math.NaN())}
		if first.Problem == nil && second.Problem == nil {
			c, err := biometric.Compare(first.Template, second.Template)
			if err != nil {
				return nil, err
			}
			pair.Score = c.Score
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// WriteScores writes a line for each pair: path, tab, path, tab, and the score or "nan".
func (db *Database) WriteScores(ctx context.Context, w io.Writer) error {
	for _, sample := range db.Samples() {
		if strings.ContainsAny(sample.Path, "\t\r\n") {
			return fmt.Errorf("%q has a tab or a line end in its path: rename it", sample.Path)
		}
	}
	out := bufio.NewWriter(w)
	err := db.Pairs(ctx, func(p Pair) error {
		score := strings.ToLower(strconv.FormatFloat(float64(p.Score), 'f', -1, 32))
		_, err := out.WriteString(p.First.Path + "\t" + p.Second.Path + "\t" + score + "\n")
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
