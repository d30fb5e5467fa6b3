package biometric

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"

	"github.com/sallyport-gateway/sallyport/bilstm"
)

// Judge is the verifier's part for one matcher: its network and its calibration. It is safe for concurrent use.
type Judge struct {
	Network *bilstm.Model
	Calibration
	scorers sync.Pool
}

// Calibration is what a judge keeps beside its network's weights.
type Calibration struct {
	// Extractor is the version of the extractor whose comparisons trained and calibrated the judge.
	Extractor string `json:"extractor"`
	// ScoreWeight carries the matcher's score around the network. A recurrent network's output is bounded,
	// and by itself could not tell a very close match from a close one.
	ScoreWeight float64 `json:"score_weight"`
	// Curves holds one curve for each number of enrolled samples, since more samples give a stranger more chances.
	Curves [MaxSamples]Curve `json:"curves"`
	// Genuine holds evenly spaced quantiles of the evidence of genuine attempts, with UsualSamples enrolled.
	Genuine []Evidence `json:"genuine"`
}

// Classes are the outputs of a judge's network.
func Classes() []string { return []string{"stranger", "genuine"} }

// ModelKind is the kind in the matcher's model file.
func (m Matcher) ModelKind() string { return "verifier/" + string(m) }

// ModelFile is the name of the matcher's model file.
func (m Matcher) ModelFile() string { return strings.ReplaceAll(string(m), "+", "-") + ".model" }

// Read returns how much a probe's comparisons with the enrolled samples look like one person's, before calibration.
func (j *Judge) Read(comparisons []Comparison) float64 {
	scorer, ok := j.scorers.Get().(*bilstm.Scorer)
	if !ok {
		scorer = j.Network.NewScorer()
	}
	defer j.scorers.Put(scorer)
	logits := scorer.Logits(Sequence(comparisons))
	return float64(logits[1]-logits[0]) + j.ScoreWeight*Summary(comparisons)
}

// Summary is the matcher's own view of several comparisons: midway between the best score and the mean.
func Summary(comparisons []Comparison) float64 {
	best, sum := comparisons[0].Score, float32(0)
	for _, c := range comparisons {
		best, sum = max(best, c.Score), sum+c.Score
	}
	return float64(best+sum/float32(len(comparisons))) / 2
}

// Weigh returns the evidence in a probe's comparisons with one to MaxSamples enrolled samples.
func (j *Judge) Weigh(comparisons []Comparison) Evidence {
	return j.Curves[len(comparisons)-1].Evidence(j.Read(comparisons))
}

// Save writes the judge as a model file.
func (j *Judge) Save(path string) (err error) {
	model := j.Network.Clone()
	if model.Extra, err = json.Marshal(j.Calibration); err != nil {
		return err
	}
	return model.Save(path)
}

// ParseJudge reads what Save wrote. It refuses a judge made for another version of the extractor, whose rates would not hold.
func ParseJudge(matcher Matcher, file []byte) (*Judge, error) {
	model, err := bilstm.Parse(file)
	if err != nil {
		return nil, err
	}
	if err := model.Expect(matcher.ModelKind(), matcher.StepInputs(), Classes()); err != nil {
		return nil, err
	}
	j := &Judge{Network: model}
	if err := json.Unmarshal(model.Extra, &j.Calibration); err != nil {
		return nil, err
	}
	if j.Extractor != matcher.ExtractorVersion() {
		return nil, fmt.Errorf("it was trained for version %s of the extractor, and this is version %s: run `sallyport biometric train`",
			j.Extractor, matcher.ExtractorVersion())
	}
	calibrated := len(j.Genuine) > 0
	for _, curve := range j.Curves {
		calibrated = calibrated && curve.rises()
	}
	if !calibrated {
		return nil, errors.New("it is not calibrated")
	}
	return j, nil
}

//go:embed models/*.model
var modelFiles embed.FS

var shipped = func() map[Matcher]func() (*Judge, error) {
	loaders := map[Matcher]func() (*Judge, error){}
	for _, matcher := range Matchers() {
		loaders[matcher] = sync.OnceValues(func() (judge *Judge, err error) {
			file, err := modelFiles.ReadFile(path.Join("models", matcher.ModelFile()))
			if err == nil {
				judge, err = ParseJudge(matcher, file)
			}
			if err != nil {
				return nil, fmt.Errorf("the built-in verifier for %s: %w", matcher, err)
			}
			return judge, nil
		})
	}
	return loaders
}()

// ShippedJudge returns the built-in judge of one of the Matchers.
func ShippedJudge(matcher Matcher) (*Judge, error) { return shipped[matcher]() }
