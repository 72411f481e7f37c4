package sample

import (
	"math"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A need is what the readers of an input require of its elements.
type need struct {
	below    int64 // an index must be less than this; 0 if it is no index
	count    bool  // a size, a divisor or a number of rounds: small and above 0
	mask     bool
	positive bool
	unit     bool // between -1 and 1
	signed   bool // an integer whose sign matters
}

// A shapeFunc returns a value's sizes, -1 where unknown, and nil for an unknown rank.
type shapeFunc func(*graph.Value) []int64

func (s *Sampler) shapes(sizes Sizes) shapeFunc {
	return func(v *graph.Value) []int64 {
		if v == nil {
			return nil
		}
		if c := v.Constant(); c != nil {
			return c.Shape()
		}
		if table := s.inferred(); table != nil {
			return sizes.of(table.TypeOf(v).Shape)
		}
		return sizes.of(v.Type().Shape)
	}
}

// needOf follows an input through the nodes that only move its elements, to
// those that give them a meaning.
func needOf(input *graph.Value, shapeOf shapeFunc) need {
	n := need{mask: strings.Contains(strings.ToLower(input.Name()), "mask") && !input.Type().Elem.IsFloat()}
	seen := map[*graph.Value]bool{input: true}
	for queue := []*graph.Value{input}; len(queue) > 0; queue = queue[1:] {
		for _, use := range queue[0].Uses() {
			n.add(use, shapeOf)
			for _, next := range passedOn(use) {
				if next != nil && !seen[next] {
					seen[next] = true
					queue = append(queue, next)
				}
			}
		}
	}
	return n
}

// passedOn returns the values that hold a use's elements, unchanged.
func passedOn(use graph.Use) []*graph.Value {
	node := use.Node
	if f := node.Callee(); f != nil && use.Index < len(f.Body().Inputs()) {
		return f.Body().Inputs()[use.Index : use.Index+1]
	}
	moves := ops.Rearranges(node) || ops.IsGather(node) || ops.IsCast(node) || node.Is("Pad")
	if moves && use.Index == 0 || node.Is("Concat") || node.Is("Where") && use.Index > 0 {
		return node.Outputs()
	}
	return nil
}

func (n *need) add(use graph.Use, shapeOf shapeFunc) {
	node, second := use.Node, use.Index == 1
	data := func() []int64 { return shapeOf(node.Input(0)) }
	switch {
	case second && node.Is("Gather", "GatherElements", "Scatter", "ScatterElements", "GatherBlockQuantized"):
		n.index(sizeAt(data(), ops.Int(node, "axis")))
	case second && node.Is("GatherND", "ScatterND"):
		n.indexTuple(data(), shapeOf(node.Input(1)), ops.Int(node, "batch_dims"))
	case second && node.Is("SoftmaxCrossEntropyLoss", "NegativeLogLikelihoodLoss"):
		n.index(sizeAt(data(), 1))
	case use.Index == 2 && node.Is("RoiAlign"):
		n.index(sizeAt(data(), 0))
	case use.Index <= 1 && node.Op() == "EmbedLayerNormalization":
		n.index(sizeAt(shapeOf(node.Input(use.Index+2)), 0))
	case second && node.Is("Reshape", "Expand", "Tile", "TopK", "Div", "Mod", "Pow", "ReverseSequence"),
		use.Index == 0 && node.Is("Loop", "ConstantOfShape"),
		use.Index == 4 && ops.IsRecurrent(node),
		node.Is("Range"):
		n.count, n.positive = true, true
	case node.Is("Sqrt", "Log", "Reciprocal", "Pow"), use.Index == 4 && node.Is("BatchNormalization"):
		n.positive = true
	case node.Is("Asin", "Acos", "Atanh"):
		n.unit = true
	case node.Is("Div", "Mod", "Abs", "Sign", "Relu", "Clip", "Min", "Max"):
		n.signed = true
	case use.Index == 0 && node.Is("Where"), node.Is("Not", "And", "Or"):
		n.mask = true
	}
}

// index notes that the input indexes an axis of that size, negative if unknown.
func (n *need) index(size int64) {
	if size < 0 {
		size = 2
	}
	if n.below == 0 || size < n.below {
		n.below = max(size, 1)
	}
}

func (n *need) indexTuple(data, indices []int64, skip int64) {
	depth := sizeAt(indices, -1)
	if depth < 0 {
		depth = math.MaxInt8
	}
	n.index(sizeAt(data, skip))
	for axis := skip + 1; axis < min(skip+depth, int64(len(data))); axis++ {
		n.index(sizeAt(data, axis))
	}
}

func sizeAt(shape []int64, axis int64) int64 {
	if axis < 0 {
		axis += int64(len(shape))
	}
	if axis < 0 || axis >= int64(len(shape)) {
		return -1
	}
	return shape[axis]
}
