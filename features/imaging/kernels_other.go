//go:build !amd64

package imaging

const hasAVX2 = false

var (
	weightedSumAVX2     = weightedSumPortable[float32]
	weightedByteSumAVX2 = weightedSumPortable[uint8]
	bilateralSumAVX2    = bilateralSumPortable
)
