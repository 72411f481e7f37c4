package ops

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A Scaling says how a node commutes with positive factors on its floating-point inputs. Those that it
// does not mention must stay as they are. If it has neither Factors nor Alike, so do the results.
type Scaling struct {
	// The factor of the results, to the power of Root, is the product of those of Factors to their powers.
	Factors []Power
	Root    int
	// Alike lists the inputs that have the factor of the results, and Attributes the numbers that do.
	Alike      []int
	Attributes []string
	// Invariant says that the factor of input 0 leaves no trace, once any epsilon has its square.
	Invariant bool
	// Tied lists the inputs that have a power of the factor of input 0.
	Tied []Power
}

// A Power is an input with an exponent.
type Power struct{ Input, Exponent int }

// ScalingOf returns how a node commutes with factors. The zero value says that it does not.
func ScalingOf(n *graph.Node, c Constants) Scaling {
	product := func(alike ...int) Scaling { return Scaling{Factors: []Power{{0, 1}, {1, 1}}, Root: 1, Alike: alike} }
	switch {
	case n.Is("Mul") && n.Input(0) == n.Input(1):
		return Scaling{Factors: []Power{{0, 2}}, Root: 1, Tied: []Power{{1, 1}}}
	case n.Is("Mul"), IsWeighted(n):
		return product(2)
	case n.Op() == "MatMulNBits" && n.Domain() == schema.Microsoft:
		return Scaling{Factors: []Power{{0, 1}, {2, 1}}, Root: 1, Alike: []int{5}}
	case n.Is("Einsum"):
		s := Scaling{Root: 1}
		for i := range n.Inputs() {
			s.Factors = append(s.Factors, Power{i, 1})
		}
		return s
	case n.Is("Div"):
		return Scaling{Factors: []Power{{0, 1}, {1, -1}}, Root: 1}
	case n.Is("Reciprocal"):
		return raised(-1)
	case n.Is("Sqrt"):
		return raised(0.5)
	case n.Is("ReduceSumSquare"):
		return raised(2)
	case n.Is("Pow"):
		if exponent := Numbers(c, n.Input(1)); len(exponent) == 1 {
			return raised(exponent[0])
		}
	case n.Is("Sign", "Hardmax", "LpNormalization", "Shape", "Size", "NonZero"):
		return Scaling{Invariant: true}
	case IsRecurrent(n): // only its product with W is read
		return Scaling{Invariant: true, Tied: []Power{{1, -1}}}
	case Normalizes(n), n.Is("BatchNormalization"):
		return normScaling(n, c)
	case IsScatter(n) && String(n, "reduction") == "mul", n.Is("Resize") && Float(n, "extrapolation_value") != 0:
	case Selects(n), IsScatter(n), Moves(n), has(n, homogeneous) && IsBroadcast(n) && !n.Is("PRelu"):
		return Scaling{Alike: Span(0, len(n.Inputs())), Attributes: []string{"min", "max", "value"}}
	case has(n, homogeneous):
		return Scaling{Alike: []int{0}}
	}
	return Scaling{}
}

func raised(exponent float64) Scaling {
	const steepest = 8
	switch size := math.Abs(exponent); {
	case size == 0.5:
		return Scaling{Factors: []Power{{0, int(2 * exponent)}}, Root: 2}
	case size >= 1 && size <= steepest && size == math.Trunc(size):
		return Scaling{Factors: []Power{{0, int(exponent)}}, Root: 1}
	}
	return Scaling{}
}

func normScaling(n *graph.Node, c Constants) Scaling {
	givesStatistics := len(n.Outputs()) > 1 && slices.ContainsFunc(n.Outputs()[1:], (*graph.Value).IsUsed)
	if givesStatistics || n.Input(1) == nil || n.Is("BatchNormalization") && IsTraining(n, c) {
		return Scaling{}
	}
	s := Scaling{Invariant: true, Alike: []int{1, 2}}
	if n.Is("BatchNormalization") {
		s.Tied = []Power{{3, 1}, {4, 2}}
	}
	return s
}

// Normalizes is IsNormalization, and also holds for the RMS norm that ONNX Runtime keeps in the default domain.
func Normalizes(n *graph.Node) bool {
	return IsNormalization(n) || n.Is("SimplifiedLayerNormalization")
}

// SumsSquares reports whether the node squares input 0 on the way to a result that is no square.
func SumsSquares(n *graph.Node) bool {
	return Normalizes(n) || n.Is("ReduceL2") || n.Is("LpNormalization", "LpPool", "GlobalLpPool") && Int(n, "p") == 2
}

// Saturates reports whether the node is a function of one element that is constant far from zero, on either side.
func Saturates(n *graph.Node) bool { return has(n, saturates) }

// IsFlatBelow reports whether the node is a function of one element that is constant far below zero.
func IsFlatBelow(n *graph.Node) bool { return has(n, saturates|flatBelow) }

// Rectifies reports whether the node is a smooth Relu, for which f(x) = max(x, 0) + f(-|x|).
func Rectifies(n *graph.Node) bool { return has(n, rectifies) }
