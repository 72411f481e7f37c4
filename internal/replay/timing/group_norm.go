package timing

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The nodes on either side of the InstanceNormalization of a group norm, the nearest first, once the runtime has put the channels
// last. The compiler computes them as one, if all but the last are there and the image is a single one.
var (
	beforeGroups = []string{"Transpose", "Reshape", "Transpose"}
	afterGroups  = []string{"Transpose", "Reshape", "Mul", "Add", "Transpose"}
)

// maker returns the node that computes the first input of n, beyond any quantizers; or nil.
func maker(n *graph.Node) *graph.Node {
	n = n.Input(0).Producer()
	for ops.IsQuantizer(n) {
		n = n.Input(0).Producer()
	}
	return n
}

// reader returns the only node that reads the result of n, beyond any quantizers; or nil.
func reader(n *graph.Node) *graph.Node {
	n = pattern.Reader(n.Output(0))
	for ops.IsQuantizer(n) {
		n = pattern.Reader(n.Output(0))
	}
	return n
}

// run follows next from n for as long as it meets the operators, and returns the last node and their number.
func run(n *graph.Node, next func(*graph.Node) *graph.Node, operators []string) (*graph.Node, int) {
	for i, op := range operators {
		further := next(n)
		if !further.Is(op) {
			return n, i
		}
		n = further
	}
	return n, len(operators)
}

func isInstanceNorm(n *graph.Node) bool { return n != nil && n.Op() == "InstanceNormalization" }

// imageOf returns the dims of the image whose groups n normalizes, or nil unless the compiler knows it for a group norm.
func (k *kernel) imageOf(n *graph.Node) []float64 {
	if !isInstanceNorm(n) {
		return nil
	}
	first, before := run(n, maker, beforeGroups)
	_, after := run(n, reader, afterGroups)
	dims, _ := k.facts.Of(first.Input(0)).Static()
	if before < len(beforeGroups) || after < len(afterGroups)-1 || len(dims) != 4 || dims[0] != 1 {
		return nil
	}
	return []float64{1, float64(dims[1]), float64(dims[2]), float64(dims[3])}
}

// joinsGroupNorm reports whether the kernel's node is one of those around the InstanceNormalization of a known group norm.
func (k *kernel) joinsGroupNorm() bool {
	if !slices.ContainsFunc(afterGroups, func(op string) bool { return k.Node.Is(op) }) {
		return false
	}
	reaches := func(inwards, outwards func(*graph.Node) *graph.Node, side []string) bool {
		for n, hops := inwards(k.Node), 1; n != nil && hops <= len(side); n, hops = inwards(n), hops+1 {
			if isInstanceNorm(n) {
				last, _ := run(n, outwards, side[:hops])
				return last == k.Node && k.imageOf(n) != nil
			}
		}
		return false
	}
	return reaches(maker, reader, afterGroups) || reaches(reader, maker, beforeGroups)
}

func (k *kernel) norm() {
	k.Kind = norm
	data := k.data()
	if isInstanceNorm(k.Node) {
		k.layout = inTileOrder
		if image := k.imageOf(k.Node); image != nil {
			k.op, data = "GroupNormalization", data.shaped(image...)
			k.writes(data)
		} else if _, before := run(k.Node, maker, beforeGroups); before > 1 {
			k.op = "InstanceNormalization/groups"
		}
	}
	k.markShape(data)
}
