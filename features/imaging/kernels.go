package imaging

// filterBlock is the shortest line that the assembly takes.
const filterBlock = 32

func vectorises(dst []float32, sources, stride int, weights []float32) bool {
	if !hasAVX2 || len(dst) < filterBlock || len(weights) == 0 {
		return false
	}
	if stride < 0 || (len(weights)-1)*stride+len(dst) > sources {
		panic("vec: the filter reads past its source")
	}
	return true
}

// weightedSum sets dst[i] to the sum of weights[k]*src[i+k*stride]. dst must not overlap src.
func weightedSum(dst, src []float32, stride int, weights []float32) {
	if vectorises(dst, len(src), stride, weights) {
		weightedSumAVX2(dst, src, stride, weights)
		return
	}
	weightedSumPortable(dst, src, stride, weights)
}

// weightedByteSum is weightedSum for 8-bit samples.
func weightedByteSum(dst []float32, src []uint8, stride int, weights []float32) {
	if vectorises(dst, len(src), stride, weights) {
		weightedByteSumAVX2(dst, src, stride, weights)
		return
	}
	weightedSumPortable(dst, src, stride, weights)
}

// bilateralSum is a weighted mean of the samples that weightedSum reads. A sample that differs
// from the middle one by d has its weight multiplied by max(0, 1 - falloff*d*d) squared.
func bilateralSum(dst, src []float32, stride int, weights []float32, falloff float32) {
	if vectorises(dst, len(src), stride, weights) {
		bilateralSumAVX2(dst, src, stride, weights, falloff)
		return
	}
	bilateralSumPortable(dst, src, stride, weights, falloff)
}

func weightedSumPortable[T float32 | uint8](dst []float32, src []T, stride int, weights []float32) {
	clear(dst)
	for k, w := range weights {
		for i, v := range src[k*stride:][:len(dst)] {
			dst[i] += w * float32(v)
		}
	}
}

func bilateralSumPortable(dst, src []float32, stride int, weights []float32, falloff float32) {
	for i, centre := range src[len(weights)/2*stride:][:len(dst)] {
		var sum, total float32
		for k, w := range weights {
			difference := src[i+k*stride] - centre
			near := max(1-difference*difference*falloff, 0)
			w *= near * near
			sum += w * difference
			total += w
		}
		dst[i] = centre + sum/total
	}
}
