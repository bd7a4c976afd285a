// Usage: formulas SEED ROUNDS. Evaluates a random formula through an interface, which PGO can
// devirtualise and inline, and prints a checksum.
package main

import (
	"fmt"
	"math/rand"
	"os"
	"strconv"
)

type node interface{ value(x uint32) uint32 }

type (
	input    struct{}
	constant uint32
	sum      struct{ left, right node }
	product  struct{ left, right node }
)

func (input) value(x uint32) uint32      { return x }
func (c constant) value(uint32) uint32   { return uint32(c) }
func (s *sum) value(x uint32) uint32     { return s.left.value(x) + s.right.value(x) }
func (p *product) value(x uint32) uint32 { return p.left.value(x)*p.right.value(x) + 1 }

func formula(dice *rand.Rand, depth int) node {
	switch throw := dice.Intn(10); {
	case depth == 0 && throw < 8:
		return input{}
	case depth == 0:
		return constant(dice.Uint32())
	case throw < 8:
		return &sum{formula(dice, depth-1), formula(dice, depth/2)}
	default:
		return &product{formula(dice, depth-1), formula(dice, depth/2)}
	}
}

func main() {
	seed, _ := strconv.ParseInt(os.Args[1], 10, 64)
	rounds, _ := strconv.Atoi(os.Args[2])
	root := formula(rand.New(rand.NewSource(seed)), 12)
	var checksum uint32
	for x := range make([]struct{}, rounds) {
		checksum ^= root.value(uint32(x))
	}
	fmt.Println(checksum)
}
