package train

import (
	"errors"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sallyport-gateway/sallyport/bilstm"
	"github.com/sallyport-gateway/sallyport/internal/graphop"
)

var (
	vectorType = gorgonia.TensorType{Dims: 1, Of: tensor.Float32}
	matrixType = gorgonia.TensorType{Dims: 2, Of: tensor.Float32}
)

// networkOp is the whole network as one gorgonia op, from the weights to the logits of the current sequences.
// Its input must be backed by the weights that pass reads.
type networkOp struct {
	graphop.Name
	pass      *bilstm.Pass
	sequences [][]float32
	logits    *tensor.Dense // rows past the last sequence are zero
	gradient  *tensor.Dense
}

func (op *networkOp) Arity() int    { return 1 }
func (op *networkOp) Type() hm.Type { return hm.NewFnType(vectorType, matrixType) }

func (op *networkOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return op.logits.Shape().Clone(), nil
}

// Do takes each row's largest logit off that row. Softmax does not change, and its exponentials cannot overflow.
func (op *networkOp) Do(...gorgonia.Value) (gorgonia.Value, error) {
	logits := op.logits.Float32s()
	clear(logits)
	op.pass.Forward(logits, op.sequences)
	for row := range slices.Chunk(logits, op.logits.Shape()[1]) {
		top := slices.Max(row)
		for i := range row {
			row[i] -= top
		}
	}
	return op.logits, nil
}

func (op *networkOp) DiffWRT(int) []bool { return []bool{true} }

func (op *networkOp) SymDiff(_ gorgonia.Nodes, _, dLogits *gorgonia.Node) (gorgonia.Nodes, error) {
	gradient, err := gorgonia.ApplyOp(&gradientOp{"bilstm gradient", op}, dLogits)
	return gorgonia.Nodes{gradient}, err
}

// gradientOp takes the gradient of the logits back to the weights.
type gradientOp struct {
	graphop.Name
	network *networkOp
}

func (op *gradientOp) Arity() int    { return 1 }
func (op *gradientOp) Type() hm.Type { return hm.NewFnType(matrixType, vectorType) }

func (op *gradientOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return op.network.gradient.Shape().Clone(), nil
}

func (op *gradientOp) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	dLogits, ok := inputs[0].Data().([]float32)
	if !ok {
		return nil, errors.New("the gradient of the logits is not a float32 matrix")
	}
	gradient := op.network.gradient.Float32s()
	clear(gradient)
	op.network.pass.Backward(gradient, dLogits)
	return op.network.gradient, nil
}
