package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"
)

// session is what a benchmark is given.
type session struct {
	out    io.Writer
	dir    string // scratch space, removed at the end
	rounds int
	turn   time.Duration
	binary string
}

// contender is one side of a comparison.
type contender struct {
	name string
	peer bool // each peer gets a column of ratios
	turn func(context.Context) (sample, error)
}

// sample is the outcome of one turn.
type sample struct {
	units float64            // requests, packets or sequences done
	cpu   time.Duration      // user and system time of every process that did them
	extra map[string]float64 // more columns, by heading, such as "p99 ms" or "peak MB"
}

func (s sample) rate() float64 { return s.units / s.cpu.Seconds() }

// compare gives each contender its turns, interleaved so that all meet the same load from elsewhere, and prints a table.
// A ratio is the median of the ratios within each round.
func (s *session) compare(ctx context.Context, title, unit string, contenders ...contender) error {
	samples := make([][]sample, len(contenders))
	extras := map[string]bool{}
	for round := range s.rounds {
		for n := range contenders {
			i := (n + round) % len(contenders) // nobody always goes first
			got, err := contenders[i].turn(ctx)
			if err == nil && (got.units <= 0 || got.cpu <= 0) {
				err = fmt.Errorf("%g %s in %s of CPU time is no measurement", got.units, unit, got.cpu)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			samples[i] = append(samples[i], got)
			for heading := range got.extra {
				extras[heading] = true
			}
		}
	}

	headings := slices.Sorted(maps.Keys(extras))
	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s\n\t%s a CPU second\trange", title, unit)
	for _, c := range contenders {
		if c.peer {
			fmt.Fprintf(table, "\t÷ %s", c.name)
		}
	}
	for _, heading := range headings {
		fmt.Fprintf(table, "\t%s", heading)
	}
	for i, c := range contenders {
		rates := s.sorted(func(round int) float64 { return samples[i][round].rate() })
		fmt.Fprintf(table, "\n%s\t%s\t%s to %s", c.name, short(median(rates)), short(rates[0]), short(rates[len(rates)-1]))
		for j, other := range contenders {
			if other.peer {
				fmt.Fprintf(table, "\t%.2f", median(s.sorted(func(round int) float64 { return samples[i][round].rate() / samples[j][round].rate() })))
			}
		}
		for _, heading := range headings {
			cell := "-"
			if _, ok := samples[i][0].extra[heading]; ok {
				cell = short(median(s.sorted(func(round int) float64 { return samples[i][round].extra[heading] })))
			}
			fmt.Fprintf(table, "\t%s", cell)
		}
	}
	fmt.Fprint(table, "\n\n")
	return table.Flush()
}

func (s *session) sorted(of func(round int) float64) []float64 {
	values := make([]float64, s.rounds)
	for round := range values {
		values[round] = of(round)
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 { return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2 }

// short gives three significant digits.
func short(x float64) string {
	switch {
	case x >= 999_500:
		return fmt.Sprintf("%.3gM", x/1e6)
	case x >= 999.5:
		return fmt.Sprintf("%.3gk", x/1e3)
	}
	return fmt.Sprintf("%.3g", x)
}
