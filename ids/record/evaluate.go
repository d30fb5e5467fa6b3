package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/sallyport-gateway/sallyport/internal/metrics"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

// Evaluation is how a classifier did on labelled rows at one operating point.
type Evaluation struct {
	Point   Point              `json:"point"`
	Rows    int                `json:"rows"`
	Scores  metrics.Scores     `json:"scores"` // of attack against normal
	Binary  *metrics.Confusion `json:"binary"`
	Classes *metrics.Confusion `json:"classes,omitempty"` // nil if a label says only "anomaly"
	Labels  map[string]Tally   `json:"labels"`
}

// Tally counts the rows that have one label.
type Tally struct {
	Rows    int `json:"rows"`
	Flagged int `json:"flagged"` // as any kind of attack
}

// CheckLabel returns an error unless the record's label is a known one.
func CheckLabel(r *nslkdd.Record) error {
	if r.Label == "" {
		return errors.New("it has no label; the label is column 42, or a column named label, class or attack")
	}
	if _, known := r.Class(); !known {
		return fmt.Errorf("its label %.40q is not normal, anomaly, dos, probe, r2l, u2r or one of NSL-KDD's attacks", r.Label)
	}
	return nil
}

func newEvaluation(point Point) *Evaluation {
	return &Evaluation{
		Point: point, Labels: map[string]Tally{},
		Binary:  metrics.NewConfusion(nslkdd.Normal.String(), nslkdd.Attack.String()),
		Classes: metrics.NewConfusion(nslkdd.ClassNames()...),
	}
}

func (e *Evaluation) add(r *nslkdd.Record, predicted nslkdd.Class) {
	actual, _ := r.Class()
	flagged := min(int(predicted), 1)
	e.Rows++
	e.Binary.Add(min(int(actual), 1), flagged)
	e.Labels[r.Label] = Tally{e.Labels[r.Label].Rows + 1, e.Labels[r.Label].Flagged + flagged}
	if actual == nslkdd.Attack {
		e.Classes = nil
	}
	if e.Classes != nil {
		e.Classes.Add(int(actual), int(predicted))
	}
}

// Evaluate scores labelled records at one operating point.
func (c *Classifier) Evaluate(point Point, records []nslkdd.Record) (*Evaluation, error) {
	e := newEvaluation(point)
	if err := c.accumulate(e, records); err != nil {
		return nil, err
	}
	return e, e.finish()
}

// EvaluateFile is Evaluate for a file of any size.
func (c *Classifier) EvaluateFile(point Point, in io.Reader) (*Evaluation, error) {
	e := newEvaluation(point)
	if err := nslkdd.EachBatch(in, func(records []nslkdd.Record) error { return c.accumulate(e, records) }); err != nil {
		return nil, err
	}
	return e, e.finish()
}

func (c *Classifier) accumulate(e *Evaluation, records []nslkdd.Record) error {
	for i := range records {
		if err := CheckLabel(&records[i]); err != nil {
			return fmt.Errorf("row %d: %w", e.Rows+i+1, err)
		}
	}
	c.EachLogits(records, func(r *nslkdd.Record, logits []float32) { e.add(r, c.verdict(e.Point, r, logits).Class) })
	return nil
}

func (e *Evaluation) finish() error {
	if e.Rows == 0 {
		return errors.New("there are no rows to evaluate")
	}
	e.Scores = e.Binary.Class(1)
	return nil
}

// LabelsBySize returns the labels, commonest first.
func (e *Evaluation) LabelsBySize() []string {
	return slices.SortedFunc(maps.Keys(e.Labels), func(a, b string) int {
		return cmp.Or(e.Labels[b].Rows-e.Labels[a].Rows, cmp.Compare(a, b))
	})
}

// Print writes the paper's metrics and the confusion matrices, and with byLabel how often each label was flagged.
func (e *Evaluation) Print(w io.Writer, byLabel bool) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "%d rows at the %s operating point\n\nAttack against normal\n", e.Rows, e.Point)
	s := e.Scores
	names := []string{"Accuracy", "Error rate", "Precision", "Recall (sensitivity)", "Specificity", "False-positive rate", "F1-score"}
	for i, value := range []float64{s.Accuracy, s.ErrorRate, s.Precision, s.Recall, s.Specificity, s.FalsePositiveRate, s.F1} {
		fmt.Fprintf(&out, "  %-21s %7.3f%%\n", names[i], 100*value)
	}
	fmt.Fprintf(&out, "\nConfusion matrix\n%s", e.Binary)
	if e.Classes != nil {
		fmt.Fprintf(&out, "\nFive classes: accuracy %.3f%%\n%s", 100*e.Classes.Accuracy(), e.Classes)
	}
	if byLabel {
		table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprint(table, "\nlabel\trows\tflagged\t\n")
		for _, label := range e.LabelsBySize() {
			tally := e.Labels[label]
			fmt.Fprintf(table, "%s\t%d\t%.1f%%\t\n", label, tally.Rows, 100*float64(tally.Flagged)/float64(tally.Rows))
		}
		table.Flush()
	}
	_, err := out.WriteTo(w)
	return err
}
