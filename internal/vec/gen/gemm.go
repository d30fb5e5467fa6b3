package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	tileRows   = 6 // with the widest tile, this fills the register file
	rowVectors = 8 // a product with one row needs this many sums in flight to hide the latency of FMA
)

// product holds the registers of c = start + a·b. Strides are in bytes.
type product struct {
	*target
	c, a, b, start, m reg.Register
	aRow, aCol, bRow  reg.Register
	done              string
}

// gemm emits one column panel of a matrix product. n is at most 2 (AVX2) or 4 (AVX-512) vectors, or exactly rowVectors if m is 1.
func gemm(t *target) {
	t.function("gemm", "func(c, a, b, start *float32, m, n, k, cRow, aRow, aCol, bRow, startRow int)")
	p := product{
		target: t, c: param("c"), a: param("a"), b: param("b"), start: param("start"), m: param("m"),
		aRow: param("aRow"), aCol: param("aCol"), bRow: param("bRow"), done: t.label("done"),
	}
	n := param("n")
	t.maskLast(n)
	when := func(skipIf func(Op), width int, body func()) {
		skip := t.label("wider")
		CMPQ(n, U32(width))
		skipIf(LabelRef(skip))
		body()
		Label(skip)
	}
	for vectors := 1; vectors <= t.lanes/4; vectors++ {
		if !t.wide() { // masked moves are slow before AVX-512
			when(JNE, vectors*t.lanes, func() { p.panel(vectors, false) })
		}
		when(JG, vectors*t.lanes, func() { p.panel(vectors, true) })
	}
	p.tile(1, rowVectors, false)
	Label(p.done)
	t.finish()
}

func (p product) panel(vectors int, ragged bool) {
	loop, rest := p.label("tiles"), p.label("rest")
	Label(loop)
	CMPQ(p.m, U8(tileRows))
	JL(LabelRef(rest))
	p.tile(tileRows, vectors, ragged)
	step := GP64()
	IMUL3Q(U8(tileRows), p.aRow, step)
	ADDQ(step, p.a)
	SUBQ(U8(tileRows), p.m)
	JMP(LabelRef(loop))
	Label(rest)
	for rows := 1; rows < tileRows; rows++ {
		skip := p.label("taller")
		CMPQ(p.m, U8(rows))
		JNE(LabelRef(skip))
		p.tile(rows, vectors, ragged)
		Label(skip)
	}
	JMP(LabelRef(p.done))
}

// tile computes rows × vectors of the result in registers, and moves c and start past it.
func (p product) tile(rows, vectors int, ragged bool) {
	at := func(base reg.Register, v int) Mem {
		p.masked = ragged && v == vectors-1
		return Mem{Base: base, Disp: v * p.bytes()}
	}
	sums := make([][]reg.Register, rows)
	startRow := param("startRow")
	for r := range sums {
		for v := range vectors {
			sums[r] = append(sums[r], p.load(at(p.start, v)))
		}
		ADDQ(startRow, p.start)
	}

	a, b, k := [2]reg.Register{GP64(), GP64()}, GP64(), param("k")
	MOVQ(p.a, a[0])
	MOVQ(p.b, b)
	if rows > 3 {
		LEAQ(Mem{Base: p.a, Index: p.aRow, Scale: 2}, a[1])
		ADDQ(p.aRow, a[1])
	}
	loop := p.label("depth")
	Label(loop)
	if vectors == rowVectors {
		x := p.broadcast(Mem{Base: a[0]})
		for v, sum := range sums[0] {
			VFMADD231PS(at(b, v), x, sum)
		}
	} else {
		var weights []reg.Register
		for v := range vectors {
			weights = append(weights, p.load(at(b, v)))
		}
		for r := range sums {
			element := Mem{Base: a[r/3]}
			if r%3 > 0 {
				element.Index, element.Scale = p.aRow, uint8(r%3)
			}
			x := p.broadcast(element)
			for v, sum := range sums[r] {
				VFMADD231PS(weights[v], x, sum)
			}
		}
	}
	ADDQ(p.aCol, a[0])
	if rows > 3 {
		ADDQ(p.aCol, a[1])
	}
	ADDQ(p.bRow, b)
	DECQ(k)
	JNZ(LabelRef(loop))

	cRow := param("cRow")
	for r := range sums {
		for v, sum := range sums[r] {
			p.store(sum, at(p.c, v))
		}
		ADDQ(cRow, p.c)
	}
	p.masked = false
}
