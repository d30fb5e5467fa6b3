// Gen writes the assembly of package vec. It is a module of its own so that avo is not a dependency of the product.
//
// To add a kernel, write a function that takes a *target, list it below and run `go generate ./internal/vec`.
package main

import (
	"log"

	. "github.com/mmcloughlin/avo/build"
)

func main() {
	ConstraintExpr("amd64")
	for _, t := range targets() {
		gemm(t)
		gemmShort(t)
		shorten(t)
		dot(t)
		axpy(t)
		stencil(t)
		filters(t)
		convolve(t)
		depthwise(t)
		maximum(t)
		tanh(t)
		adam(t)
		standardize(t)
		preluForward(t)
		preluBackward(t)
		lstmForward(t)
		lstmBackward(t)
	}
	Generate()
	if err := writeOther("../kernels_other.go"); err != nil {
		log.Fatal(err)
	}
}
