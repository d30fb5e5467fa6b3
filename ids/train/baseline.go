package train

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sallyport-gateway/sallyport/ids"
)

// rule is "more than so many of these", as rate limiters and classic scan detectors have it.
type rule struct {
	evidence ids.Evidence
	input    string
	kind     ids.Kind
	place    int
	limit    float32
}

// Baseline is a judge made of plain thresholds. It sees the model's own counts, as often as the model does.
type Baseline struct{ rules []rule }

func newBaseline() *Baseline {
	b := &Baseline{[]rule{
		{evidence: ids.Attempts, input: "ports_30s", kind: ids.TCPScan},
		{evidence: ids.Attempts, input: "ports_30m", kind: ids.TCPScan},
		{evidence: ids.Attempts, input: "nearby_30m", kind: ids.HostSweep},
		{evidence: ids.Attempts, input: "hosts_30m", kind: ids.HostSweep},
		{evidence: ids.Attempts, input: "events_1s", kind: ids.SYNFlood},
		{evidence: ids.Attempts, input: "packets_1s", kind: ids.SYNFlood},
		{evidence: ids.Crowd, input: "events_1s", kind: ids.SYNFlood},
		{evidence: ids.Connections, input: "unused_1s", kind: ids.ConnectionFlood},
		{evidence: ids.Connections, input: "events_1s", kind: ids.ConnectionFlood},
		{evidence: ids.Connections, input: "open_held", kind: ids.Hoarding},
		{evidence: ids.Connections, input: "open_silent", kind: ids.Hoarding},
		{evidence: ids.Connections, input: "open_dripping", kind: ids.SlowRequest},
		{evidence: ids.Connections, input: "open_stalled", kind: ids.SlowRead},
		{evidence: ids.Requests, input: "guesses_30m", kind: ids.PasswordGuessing},
		{evidence: ids.Requests, input: "missing_30m", kind: ids.PathHunting},
		{evidence: ids.Requests, input: "refused_30m", kind: ids.PathHunting},
		{evidence: ids.Requests, input: "events_1s", kind: ids.RequestFlood},
	}}
	for i := range b.rules {
		b.rules[i].place, b.rules[i].limit = slices.Index(ids.InputNames(), b.rules[i].input), float32(math.Inf(1))
	}
	return b
}

// value is what the rule compares. Like the model, the rules let a session go as fast as it likes.
func (r *rule) value(look *ids.Look) float32 {
	if look.Evidence != r.evidence || look.Session != "" && (r.input == "events_1s" || r.input == "open_held") {
		return 0
	}
	return look.Steps[r.place]
}

// Judge applies the first rule that is broken.
func (b *Baseline) Judge(look *ids.Look) ids.Verdict {
	for _, r := range b.rules {
		if r.value(look) > r.limit {
			return ids.Verdict{Kind: r.kind, LogOdds: 10, Hostile: true}
		}
	}
	return ids.Verdict{LogOdds: -10}
}

func (b *Baseline) String() string {
	var limits []string
	for _, r := range b.rules {
		if !math.IsInf(float64(r.limit), 1) {
			limits = append(limits, fmt.Sprintf("%s if %s > %.0f", r.kind, r.input, ids.Amount(r.limit)))
		}
	}
	return strings.Join(limits, "; ")
}

// TuneBaseline sets each threshold, in turn and several times over, to where it makes the fewest mistakes on
// generated sources, where a false alert counts as so many missed attacks.
func TuneBaseline(ctx context.Context, sources, falseAlertCost int) (*Baseline, error) {
	b, generator := newBaseline(), newGenerator(0)
	type peaks struct {
		values []float32
		cost   int // of alerting on the source; negative for an attack
	}
	all := make([]peaks, sources)
	for i := range all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		script := generator.next(tuningSeeds)
		all[i] = peaks{make([]float32, len(b.rules)), -1}
		if script.Truth.Kind == ids.Ordinary {
			all[i].cost = falseAlertCost
		}
		if _, err := script.Play(ids.Options{Judge: observer(func(look *ids.Look) {
			for n := range b.rules {
				all[i].values[n] = max(all[i].values[n], b.rules[n].value(look))
			}
		})}); err != nil {
			return nil, err
		}
	}
	for turn := range 4 * len(b.rules) {
		n := turn % len(b.rules)
		b.rules[n].limit = float32(math.Inf(1))
		undecided := slices.DeleteFunc(slices.Clone(all), func(p peaks) bool {
			for i, value := range p.values {
				if value > b.rules[i].limit {
					return true
				}
			}
			return false
		})
		slices.SortFunc(undecided, func(x, y peaks) int { return int(math.Float32bits(y.values[n])) - int(math.Float32bits(x.values[n])) })
		for i, cost, lowest := 0, 0, 0; i+1 < len(undecided); i++ {
			next := undecided[i+1].values[n]
			if cost += undecided[i].cost; cost < lowest && next < undecided[i].values[n] {
				lowest, b.rules[n].limit = cost, next
			}
		}
	}
	return b, nil
}
