// Package graphop holds what Sallyport's own gorgonia ops have in common.
package graphop

import (
	"fmt"
	"hash"
	"hash/fnv"
)

// Name, embedded in an op, gives it the parts of gorgonia.Op that only identify it. Ops of one name are one op to a graph.
type Name string

func (n Name) String() string { return string(n) }

// ReturnsPtr says that the result is not one of the inputs.
func (Name) ReturnsPtr() bool { return false }

// CallsExtern says that no device runs the op.
func (Name) CallsExtern() bool { return false }

// OverwritesInput says that no input is overwritten.
func (Name) OverwritesInput() int { return -1 }

// WriteHash hashes the name.
func (n Name) WriteHash(h hash.Hash) { fmt.Fprint(h, n) }

// Hashcode is the name's hash.
func (n Name) Hashcode() uint32 {
	h := fnv.New32a()
	n.WriteHash(h)
	return h.Sum32()
}
