package prepare

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// producer returns the node that computes v, if that is in the graph of reader.
// The runtime has no edge between two graphs.
func producer(reader *graph.Node, v *graph.Value) *graph.Node {
	if p := v.Producer(); p != nil && p.Graph() == reader.Graph() {
		return p
	}
	return nil
}

// parent returns the producer of n's input i. It is nil for a nil n.
func parent(n *graph.Node, i int) *graph.Node {
	if n == nil {
		return nil
	}
	return producer(n, n.Input(i))
}

// child returns the node that has the only use of n's first output, or nil.
func child(n *graph.Node) *graph.Node { return pattern.Reader(n.Output(0)) }

func isGraphOutput(n *graph.Node) bool {
	return slices.ContainsFunc(n.Outputs(), (*graph.Value).IsOutput)
}

// readOnlyBy reports whether v has readers, and all are op in v's own graph.
func readOnlyBy(v *graph.Value, op string) bool {
	return len(v.Uses()) > 0 && !slices.ContainsFunc(v.Uses(), func(use graph.Use) bool {
		return !use.Node.Is(op) || use.Node.Graph() != v.Graph()
	})
}

// constants returns the tensors of values that are all constant, or else nil.
func constants(values ...*graph.Value) []*graph.Tensor {
	for _, v := range values {
		if v.Constant() == nil {
			return nil
		}
	}
	tensors := make([]*graph.Tensor, len(values))
	for i, v := range values {
		tensors[i] = v.Constant()
	}
	return tensors
}

// localInitializer returns that of n's input i, even one that a caller can
// override, but not one of an outer graph. Several passes look no further.
func localInitializer(n *graph.Node, i int) *graph.Tensor {
	if v := n.Input(i); v != nil && v.Graph() == n.Graph() {
		return v.Initializer()
	}
	return nil
}

// ints returns the elements of an integer constant.
func (r *replay) ints(v *graph.Value) ([]int64, bool) {
	if t := v.Constant(); t == nil || !t.Type().IsInteger() {
		return nil, false
	}
	return r.Facts.Ints(v)
}

// single returns the element of a constant that has just one, whatever its rank.
func (r *replay) single(v *graph.Value) (float64, bool) {
	if t := v.Constant(); t == nil || t.Len() != 1 {
		return 0, false
	}
	return ops.Number(r.Facts, v)
}

// isScalar reports whether v has rank 0, or is a vector of one element.
func (r *replay) isScalar(v *graph.Value) bool {
	return r.Rank(v) == 0 || r.Rank(v) == 1 && r.Dims(v)[0].Is(1)
}

func (r *replay) isConstantScalar(v *graph.Value) bool { return v.Constant() != nil && r.isScalar(v) }

// isAbout reports whether v is a constant scalar within the runtime's tolerance of want.
func (r *replay) isAbout(v *graph.Value, want float64) bool {
	got, ok := r.single(v)
	if !ok || !r.isScalar(v) {
		return false
	}
	rounded := want
	if half, err := tensorvalue.Scalar(want).Convert(tensorvalue.Float16); err == nil && r.Elem(v) == tensorvalue.Float16 {
		numbers, _ := half.Float64s()
		rounded = numbers[0]
	}
	return math.Abs(got-rounded) <= 1e-8+1e-5*math.Abs(want)
}

// isPlainFloat reports whether t is a type that the runtime's fusions compute with.
func isPlainFloat(t tensorvalue.Type) bool {
	return t == tensorvalue.Float32 || t == tensorvalue.Float16 || t == tensorvalue.Float64
}

func isPlainNumber(t tensorvalue.Type) bool {
	return isPlainFloat(t) || t == tensorvalue.Int32 || t == tensorvalue.Int64
}

// isDeterministic reports whether the runtime trusts n to give the same result
// every time. It trusts Bernoulli, and next to no operator of another domain.
func isDeterministic(n *graph.Node) bool {
	if n.Domain() != "" {
		return ops.IsQuantize(n) || ops.IsDequantize(n)
	}
	switch n.Op() {
	case "RandomUniform", "RandomNormal", "RandomUniformLike", "RandomNormalLike", "Multinomial", "Dropout":
		return false
	}
	return true
}

// onlyReader is child for a node whose result may be a graph output as well.
func onlyReader(n *graph.Node) *graph.Node {
	if uses := n.Output(0).Uses(); len(uses) == 1 && uses[0].Node.Graph() == n.Graph() {
		return uses[0].Node
	}
	return nil
}
