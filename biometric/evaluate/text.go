package evaluate

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

func (r Rate) String() string {
	return fmt.Sprintf("%.2f (%.2f-%.2f)", 100*r.Value, 100*r.Low, 100*r.High)
}

func (c Count) String() string {
	if c.Errors == 0 {
		return fmt.Sprintf("0 of %d", c.Trials)
	}
	if c.Value < 0.001 {
		return fmt.Sprintf("%d of %d", c.Errors, c.Trials)
	}
	return fmt.Sprintf("%v of %d", c.Rate, c.Trials)
}

// cells returns the three columns under accuracyHeading.
func (a *Accuracy) cells() string {
	if a == nil {
		return "too few samples\t\t"
	}
	return fmt.Sprintf("%v\t%v\t%v", a.EER, a.FNMR100, a.FNMR1000)
}

const accuracyHeading = "EER\tFNMR AT FMR 1%\tFNMR AT FMR 0.1%"

// WriteText writes the report as tables.
func (r *Report) WriteText(out io.Writer) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "Rates are in percent, with 95% intervals bootstrapped by person. An unusable sample is a non-match.")
	fmt.Fprintln(w, "\nMatchers, all pairs within each database\nTRAIT\tDATABASE\tSUBJECTS\tFAILURE TO ACQUIRE\t"+accuracyHeading)
	for _, db := range r.Databases {
		fmt.Fprintf(w, "%s\t%s\t%d\t%v\t%s\n", db.Trait, db.Name, db.Subjects, db.FailureToAcquire, db.Pairs.cells())
	}

	which := "The shipped verifier"
	if r.CrossValidated {
		which = "The verifier, cross-validated by person"
	}
	fmt.Fprintf(w, "\n%s: each trait's gate\nMATCHER\tDATABASE\tENROLLED\tFALSE NON-MATCHES\tFALSE MATCHES\tFALSE MATCHES AS THE ONLY TRAIT\n", which)
	for _, trait := range r.Verifier.Traits {
		for _, g := range trait.Gates {
			fmt.Fprintf(w, "%s\t%s\t%d\t%v\t%v\t%v\n", trait.Matcher, strings.TrimSpace(g.Database+" "+g.Group), g.Enrolled,
				g.FalseNonMatches, g.FalseMatches, g.FalseMatchesAlone)
		}
	}

	fmt.Fprintf(w, "\n%s: enrolment\nMATCHER\tDATABASE\tREFUSED AS DISAGREEING\tA SAMPLE LEFT OUT\tA STRANGER'S SAMPLE KEPT\n", which)
	for _, trait := range r.Verifier.Traits {
		for _, e := range trait.Enrolments {
			fmt.Fprintf(w, "%s\t%s\t%v\t%v\t%v\n", trait.Matcher, e.Database, e.Refused, e.Shortened, e.MixedAccepted)
		}
	}

	fmt.Fprintf(w, "\n%s: decisions for assembled people, %d enrolled samples\n", which, r.Enrolled)
	fmt.Fprintln(w, "TRAITS\tFMR (EXTRAPOLATED)\tFALSE REJECTS\tFALSE ACCEPTS\tACCEPTED WITH ONE WRONG TRAIT")
	for _, set := range r.Verifier.Sets {
		var oneWrong []string
		for _, trait := range set.Traits {
			if count, ok := set.OneWrong[trait]; ok {
				oneWrong = append(oneWrong, fmt.Sprintf("%s %v", trait, count.Rate))
			}
		}
		fmt.Fprintf(w, "%s\t%g\t%v\t%v\t%s\n", set.name(), set.Rate, set.FalseRejects, set.FalseAccepts, strings.Join(oneWrong, ", "))
	}

	fmt.Fprintf(w, "\nSummed evidence, without gates\nMETHOD\tTRAITS\t%s\tFALSE REJECTS WITH GATES\tWORST GATE'S FMR\n", accuracyHeading)
	for _, result := range append([]Result{r.Verifier}, r.Alternatives...) {
		for _, set := range result.Sets {
			fmt.Fprintf(w, "%s\t%s\t%s\t%v\t%.2f\n", result.Name, set.name(), set.Accuracy.cells(), set.FalseRejects.Rate, 100*result.worstGate(set))
		}
	}
	return w.Flush()
}

// worstGate returns the highest false-match rate of any of the set's gates, in any database or group.
func (r Result) worstGate(set SetResult) (worst float64) {
	for _, trait := range r.Traits {
		for _, gate := range trait.Gates {
			if slices.Contains(set.Traits, trait.Trait) {
				worst = max(worst, gate.FalseMatches.Value)
			}
		}
	}
	return worst
}
