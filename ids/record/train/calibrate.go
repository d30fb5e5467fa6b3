package train

import (
	"slices"

	"github.com/sallyport-gateway/sallyport/bilstm"
	"github.com/sallyport-gateway/sallyport/ids/record"
	"github.com/sallyport-gateway/sallyport/nslkdd"
)

// calibrate sets the thresholds. The strict point stays at even odds, which gives the fewest errors on known attacks;
// the default point flags the given share of the normal validation rows.
func calibrate(model *bilstm.Model, validation []nslkdd.Record, falsePositives float64) error {
	for _, point := range record.Points() {
		model.Thresholds[point.Threshold(false)], model.Thresholds[point.Threshold(true)] = 0, 0
	}
	classifier, err := record.NewClassifier(model)
	if err != nil {
		return err
	}
	normal := slices.DeleteFunc(slices.Clone(validation), isAttack)
	for _, headerOnly := range []bool{false, true} {
		for i := range normal {
			normal[i].HeaderOnly = normal[i].HeaderOnly || headerOnly
		}
		var odds []float64
		classifier.EachLogits(normal, func(_ *nslkdd.Record, logits []float32) {
			odds = append(odds, record.Default.LogOdds(logits))
		})
		slices.Sort(odds)
		model.Thresholds[record.Default.Threshold(headerOnly)] = odds[len(odds)-1-int(falsePositives*float64(len(odds)))]
	}
	return nil
}
