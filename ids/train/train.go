// Package train makes, adapts and measures the live model.
//
// [Live] trains it from nothing, [Learn] adapts it to one site's traffic, and [Trial] measures it beside a
// baseline of plain thresholds. All of them run traffic through the real [ids.Detector], so the model is
// taught and tested on exactly the looks that it gets in service.
package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/sallyport-gateway/sallyport/bilstm"
	fit "github.com/sallyport-gateway/sallyport/bilstm/train"
	"github.com/sallyport-gateway/sallyport/ids"
)

// DefaultSources is the number of generated sources in each round of training.
const DefaultSources = 16000

const (
	alertThreshold = 0.98
	banThreshold   = 0.995
	miningRounds   = 3
)

var shape = bilstm.Shape{Recurrent: 32, Hidden: 16}

// Options are the choices of a training run.
type Options struct {
	Seed    uint64
	Sources int // in each round; 0 means DefaultSources
	// Recordings are real traffic, which the last round adds to the generated.
	Recordings []Recording
	// Extra examples join every round.
	Extra []fit.Example
	Log   hclog.Logger
}

// draft is a model that has learnt from generated traffic only.
type draft struct {
	options  Options
	model    *ids.Model
	examples []fit.Example
}

// Live trains the live model. The same options give the same weights.
func Live(ctx context.Context, options Options) (*ids.Model, error) {
	model, _, err := CrossValidated(ctx, options, nil, 0)
	return model, err
}

// CrossValidated is Live with further recordings, which it deals into folds. It also
// returns the outcomes of each of those under a model that was trained without its fold.
func CrossValidated(ctx context.Context, options Options, held []Recording, folds int) (*ids.Model, []Outcome, error) {
	d, err := newDraft(ctx, options)
	if err != nil {
		return nil, nil, err
	}
	var outcomes []Outcome
	for fold := range min(folds, len(held)) {
		training, testing := slices.Clone(options.Recordings), []Recording{}
		for i, recording := range held {
			if i%folds == fold {
				testing = append(testing, recording)
			} else {
				training = append(training, recording)
			}
		}
		model, err := d.finish(ctx, training)
		if err != nil {
			return nil, nil, err
		}
		for _, recording := range testing {
			some, err := TryRecording(ctx, model, recording)
			if err != nil {
				return nil, nil, err
			}
			outcomes = append(outcomes, some...)
		}
	}
	model, err := d.finish(ctx, slices.Concat(options.Recordings, held))
	return model, outcomes, err
}

// newDraft trains on generated sources, and then on those looks at further sources that it found hard.
// False alerts come from rare corners, which a plain sample of this size would hardly touch.
func newDraft(ctx context.Context, options Options) (*draft, error) {
	options.Sources = cmp.Or(options.Sources, DefaultSources)
	if options.Log == nil {
		options.Log = hclog.NewNullLogger()
	}
	network, err := bilstm.New(ids.ModelKind, ids.InputNames(), ids.ClassNames(), shape, options.Seed)
	if err != nil {
		return nil, err
	}
	network.Thresholds[ids.AlertThreshold], network.Thresholds[ids.BanThreshold] = alertThreshold, banThreshold
	d := &draft{options: options, examples: slices.Clone(options.Extra)}
	sources := newGenerator(options.Seed)
	var wanted func(*ids.Look, ids.Kind) bool
	for round := range 1 + miningRounds {
		fresh, err := sources.examples(ctx, options.Sources, wanted)
		if err != nil {
			return nil, err
		}
		d.examples = append(d.examples, fresh...)
		options.Log.Info("generated traffic", "round", round+1, "sources", options.Sources, "new_examples", len(fresh))
		if round == 0 {
			standardize(network, d.examples)
		}
		if round == miningRounds {
			break // finish fits these
		}
		if err := d.fit(ctx, network, d.examples, 8, 0.008); err != nil {
			return nil, err
		}
		if d.model, err = ids.NewModel(network.Clone()); err != nil {
			return nil, err
		}
		wanted = hardFor(d.model)
	}
	return d, nil
}

// finish trains a copy of the draft on its own examples and the recordings'.
func (d *draft) finish(ctx context.Context, recordings []Recording) (*ids.Model, error) {
	network := d.model.Network().Clone()
	recorded, err := recordedExamples(ctx, recordings, d.model, d.options.Seed)
	if err != nil {
		return nil, err
	}
	d.options.Log.Info("read recordings", "captures", len(recordings), "examples", len(recorded))
	// Real looks are few beside the generated, so each is shown several times.
	if err := d.fit(ctx, network, slices.Concat(d.examples, slices.Repeat(recorded, 4)), 20, 0.004); err != nil {
		return nil, err
	}
	network.Provenance["seed"] = fmt.Sprint(d.options.Seed)
	network.Provenance["data"] = fmt.Sprintf("%d generated sources and %d captures", (1+miningRounds)*d.options.Sources, len(recordings))
	return ids.NewModel(network)
}

// standardize limits the scale, or an input that is rarely set would drown the others when it is.
func standardize(network *bilstm.Model, examples []fit.Example) {
	fit.Standardize(network, examples)
	for i, scale := range network.Scale {
		network.Scale[i] = min(scale, 6)
	}
}

func (d *draft) fit(ctx context.Context, network *bilstm.Model, examples []fit.Example, epochs int, rate float64) error {
	return fit.Fit(ctx, network, examples, fit.Options{
		Seed: d.options.Seed, Epochs: epochs, Rate: rate, WeightDecay: 0.01,
		Progress: func(e fit.Epoch) {
			if e.Number == epochs {
				d.options.Log.Info("trained", "examples", len(examples), "epochs", epochs, "loss", fmt.Sprintf("%.5f", e.Loss))
			}
		},
	})
}
