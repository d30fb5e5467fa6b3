package main

import (
	"fmt"
	"strings"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// target hides the differences between AVX2 and AVX-512, so that each kernel is written once.
type target struct {
	name   string
	lanes  int
	ramp   Mem // AVX2 only: eight set lanes, then eight clear ones
	mask   reg.Register
	masked bool // whether load and store now touch only the lanes of mask
	labels int
}

func targets() []*target {
	ramp := GLOBL("ramp", RODATA|NOPTR)
	for i := range 16 {
		DATA(4*i, U32(0xffffffff*uint32(1-i/8)))
	}
	return []*target{{name: "AVX2", lanes: 8, ramp: ramp}, {name: "AVX512", lanes: 16}}
}

func (t *target) wide() bool { return t.lanes == 16 }

// bytes is the size of one vector.
func (t *target) bytes() int { return 4 * t.lanes }

func (t *target) function(name, signature string) {
	TEXT(name+t.name, NOSPLIT, signature)
	Pragma("noescape")
	declared = append(declared, name+t.name+strings.TrimPrefix(signature, "func"))
	t.masked = false
}

func (t *target) finish() {
	VZEROUPPER()
	RET()
}

func (t *target) label(name string) string {
	t.labels++
	return fmt.Sprintf("%s%d", name, t.labels)
}

func (t *target) vector() reg.VecVirtual {
	if t.wide() {
		return ZMM()
	}
	return YMM()
}

func (t *target) zero() reg.VecVirtual {
	v := t.vector()
	if t.wide() { // avo thinks that VPXORD reads its register, and would keep it live from the function's start
		none := GP32()
		XORL(none, none)
		VPBROADCASTD(none, v)
	} else {
		VPXOR(v, v, v)
	}
	return v
}

func (t *target) broadcast(from Mem) reg.VecVirtual {
	v := t.vector()
	VBROADCASTSS(from, v)
	return v
}

func (t *target) scalar(name string) reg.VecVirtual {
	address, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return t.broadcast(address.Addr)
}

func param(name string) reg.Register { return Load(Param(name), GP64()) }

// maskLast selects the lanes in use in the last vector of a run of n > 0 floats.
func (t *target) maskLast(n reg.Register) {
	unused := GP64()
	MOVQ(n, unused)
	NEGQ(unused)
	ANDQ(U8(t.lanes-1), unused)
	if t.wide() {
		bits := GP32()
		MOVL(U32(0xffff), bits)
		SHRXL(unused.As32(), bits, bits)
		t.mask = K()
		KMOVW(bits, t.mask)
		return
	}
	ramp := GP64()
	LEAQ(t.ramp, ramp)
	t.mask = YMM()
	VMOVUPS(Mem{Base: ramp, Index: unused, Scale: 4}, t.mask)
}

func (t *target) load(from Mem) reg.VecVirtual {
	v := t.vector()
	switch {
	case !t.masked:
		VMOVUPS(from, v)
	case t.wide():
		VMOVUPS_Z(from, t.mask, v)
	default:
		VMASKMOVPS(from, t.mask, v)
	}
	return v
}

func (t *target) store(v reg.Register, to Mem) {
	switch {
	case !t.masked:
		VMOVUPS(v, to)
	case t.wide():
		VMOVUPS(v, t.mask, to)
	default:
		VMASKMOVPS(v, t.mask, to)
	}
}

// each emits body for every vector in a run of n floats. maskLast(n) must have been emitted before.
func (t *target) each(n reg.Register, body func(at func(base reg.Register) Mem)) {
	i, next := GP64(), GP64()
	at := func(base reg.Register) Mem { return Mem{Base: base, Index: i, Scale: 4} }
	loop, tail, done := t.label("loop"), t.label("tail"), t.label("done")
	XORQ(i, i)
	Label(loop)
	LEAQ(Mem{Base: i, Disp: t.lanes}, next)
	CMPQ(next, n)
	JG(LabelRef(tail))
	body(at)
	ADDQ(U8(t.lanes), i)
	JMP(LabelRef(loop))
	Label(tail)
	CMPQ(i, n)
	JGE(LabelRef(done))
	t.masked = true
	body(at)
	t.masked = false
	Label(done)
}

// eachRow emits body rows > 0 times, and moves the given pointers on by width floats after each.
func (t *target) eachRow(rows, width reg.Register, pointers []reg.Register, body func()) {
	loop := t.label("row")
	Label(loop)
	body()
	for _, p := range pointers {
		LEAQ(Mem{Base: p, Index: width, Scale: 4}, p)
	}
	DECQ(rows)
	JNZ(LabelRef(loop))
}

// apply emits a three-operand instruction as a = op(a, b) into a new vector.
func (t *target) apply(instruction func(...Op), a reg.Register, b Op) reg.VecVirtual {
	v := t.vector()
	instruction(b, a, v)
	return v
}

func (t *target) add(a reg.Register, b Op) reg.VecVirtual { return t.apply(VADDPS, a, b) }
func (t *target) mul(a reg.Register, b Op) reg.VecVirtual { return t.apply(VMULPS, a, b) }

// copy puts a register or a constant in memory into a new vector.
func (t *target) copy(from Op) reg.VecVirtual {
	v := t.vector()
	VMOVUPS(from, v)
	return v
}

// The minimum and maximum instructions return their second source if either is NaN, so these two keep a NaN in x.
func (t *target) atMost(x reg.Register, limit Op) reg.VecVirtual {
	return t.apply(VMINPS, t.inRegister(limit), x)
}

func (t *target) atLeast(x reg.Register, limit Op) reg.VecVirtual {
	return t.apply(VMAXPS, t.inRegister(limit), x)
}

func (t *target) inRegister(operand Op) reg.Register {
	if r, ok := operand.(reg.Register); ok {
		return r
	}
	return t.copy(operand)
}

// whereNegative returns a in the lanes where x has its sign set, and b in the others.
func (t *target) whereNegative(x, a, b reg.Register) reg.VecVirtual {
	v := t.vector()
	if t.wide() {
		sign := K()
		VPMOVD2M(x, sign)
		VBLENDMPS(a, b, sign, v)
	} else {
		VBLENDVPS(x, a, b, v)
	}
	return v
}
