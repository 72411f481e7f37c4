package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var errSignOfZero = errors.New("adding 0 turns -0 into 0, which a later node may tell apart")

// maxZeroTrail bounds the values through which a zero is followed.
const maxZeroTrail = 256

// signOfZeroMatters reports whether a -0 in v, in place of a 0, may reach a node that gives another number for it.
func signOfZeroMatters(e *edit.Editor, v *graph.Value) bool {
	for trail, i := []*graph.Value{v}, 0; i < len(trail); i++ {
		if v = trail[i]; len(trail) > maxZeroTrail || v.IsOutput() && v.Graph() != e.Model.Graph() {
			return true
		}
		for _, use := range v.Uses() {
			if tellsZerosApart(e, use) {
				return true
			} else if erasesSignOfZero(e, use) {
				continue
			}
			for _, next := range use.Node.Outputs() {
				if elem := e.Elem(next); next != nil && (elem.IsFloat() || !elem.Valid()) && !slices.Contains(trail, next) {
					trail = append(trail, next)
				}
			}
		}
	}
	return false
}

func tellsZerosApart(e *edit.Editor, use graph.Use) bool {
	switch n := use.Node; {
	case n.Is("Div"):
		return use.Index == 1
	case n.Is("Pow"):
		exponent, known := scalar(e, n.Input(1), n.Input(0))
		return use.Index == 0 && (!known || exponent < 0)
	default:
		return n.Is("Reciprocal", "BitCast") || n.Is("Cast") && e.Elem(n.Output(0)) == tensorvalue.String || len(n.Subgraphs()) > 0 || n.Callee() != nil
	}
}

// erasesSignOfZero holds for the nodes that give one result for both zeros, or that sum them with other terms.
func erasesSignOfZero(e *edit.Editor, use graph.Use) bool {
	n := use.Node
	if n.Is("Add") {
		other := n.Input(1 - min(use.Index, 1))
		number, known := scalar(e, other, n.Input(use.Index))
		return known && number != 0 || filledWith(other, 0)
	}
	return n.Is("Abs", "Exp", "Log", "Cos", "Cosh", "Sigmoid", "HardSigmoid", "Softplus", "Softmax", "LogSoftmax",
		"Conv", "ConvTranspose", "MatMul", "Gemm", "LayerNormalization", "ReduceMean", "GlobalAveragePool") || ops.IsQuantize(n)
}
