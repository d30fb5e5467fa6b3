package nslkdd

import (
	"bufio"
	"io"
	"math"
	"strconv"
)

// unknown marks a content feature of a header-only row. ARFF and the UCI data sets write a missing value so.
const unknown = "?"

// Writer writes rows in the data set's own text form, with no header.
type Writer struct{ out *bufio.Writer }

// NewWriter returns a buffered writer. Call Flush when done.
func NewWriter(w io.Writer) *Writer { return &Writer{bufio.NewWriterSize(w, 64<<10)} }

// Write adds one row.
func (w *Writer) Write(r *Record) error {
	_, err := w.out.Write(r.Append(w.out.AvailableBuffer()))
	return err
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }

// Append adds the record's line to b. Rates are rounded to two decimals and other numbers cut to whole ones, as in the data set.
func (r *Record) Append(b []byte) []byte {
	for f := range Features {
		if f > 0 {
			b = append(b, ',')
		}
		switch {
		case r.HeaderOnly && f.IsContent():
			b = append(b, unknown...)
		case symbols[f] != nil:
			b = append(b, r.Symbol(f)...)
		case f.IsRate():
			cents := byte(math.Round(100 * min(max(r.Values[f], 0), 1)))
			b = append(b, '0'+cents/100, '.', '0'+cents/10%10, '0'+cents%10)
		default:
			b = strconv.AppendInt(b, int64(r.Values[f]), 10)
		}
	}
	if r.Label != "" {
		b = append(append(b, ','), r.Label...)
		if r.Rated {
			b = strconv.AppendInt(append(b, ','), int64(r.Difficulty), 10)
		}
	}
	return append(b, '\n')
}
