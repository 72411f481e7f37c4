package fixedcache

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The three axes, in the order of layout.axes.
const (
	ofTokens = iota
	ofPast
	ofKeys
)

var axisNames = [3]string{"tokens", "cached tokens", "keys"}

// prove checks that a node of the content keeps tokens and keys apart, or is a part of attention.
// Its error continues the node's name.
func (p *Plan) prove(n *graph.Node) error {
	switch {
	case p.classOf(n) != content:
		return nil
	case len(n.Subgraphs()) > 0:
		return errors.New("branches or loops on the data; if an input decides that, make it constant")
	case ops.IsRandom(n):
		return errors.New("draws random numbers")
	case p.appends(n):
		return nil
	}
	for kind := range axisNames {
		if err := p.proveAxis(n, kind); err != nil {
			return err
		}
	}
	if y := n.Output(0); y != nil {
		p.layout(y).zeroed = p.masked[n] || p.keepsZeros(n)
	}
	return p.proveStride(n)
}

// operands lists the inputs that have a certain axis, and not merely as the description of a shape.
func (p *Plan) operands(n *graph.Node, kind int) (inputs []int) {
	for i, v := range n.Inputs() {
		if v != nil && p.layout(v).axes()[kind] >= 0 {
			inputs = append(inputs, i)
		}
	}
	return inputs
}

// appends reports whether a node puts the new tokens after the cached ones, which makes them keys.
func (p *Plan) appends(n *graph.Node) bool {
	if !n.Is("Concat") || len(n.Inputs()) != 2 || p.class(n.Input(0)) != content {
		return false
	}
	past, fresh, axis := p.layout(n.Input(0)), p.layout(n.Input(1)), p.layout(n.Output(0)).keyAxis
	return axis >= 0 && past.axes() == [3]int{-1, axis, -1} && fresh.axes() == [3]int{axis, -1, -1} && p.class(n.Input(1)) == content
}

func (p *Plan) proveAxis(n *graph.Node, kind int) error {
	inputs, name := p.operands(n, kind), axisNames[kind]
	mixed := slices.DeleteFunc(slices.Clone(inputs), func(i int) bool { return p.keepsApart(n, i, p.layout(n.Input(i)).axes()[kind]) })
	if len(mixed) > 0 {
		if kind == ofKeys && p.attends(n, mixed) {
			return nil
		} else if kind == ofTokens && query.OpName(n) == "DynamicQuantizeLinear" || n.Op() == "DynamicQuantizeMatMul" {
			return errors.New("takes one scale from all tokens, so padding would change the results; start from the model in floats")
		}
		return fmt.Errorf("is not known to keep its %s apart", name)
	}
	for _, y := range n.Outputs() {
		if y == nil {
			continue
		}
		if has := p.layout(y).axes()[kind] >= 0; has && len(inputs) == 0 && !n.Is("Expand") || !has && len(inputs) > 0 {
			return fmt.Errorf("gives %q a shape that does not follow from its inputs' %s", y.Name(), name)
		}
	}
	return nil
}

// attends reports whether a node that mixes the keys of some inputs gives hidden keys no weight.
// That is so of a Softmax, once it is masked, and of a product with its result.
func (p *Plan) attends(n *graph.Node, mixed []int) bool {
	x := p.layout(n.Input(0))
	if n.Is("Softmax") && x.hasPlainTokens() {
		if p.masked == nil {
			p.masked = map[*graph.Node]bool{}
		}
		p.masked[n] = true
		return true
	}
	return isProduct(n) && slices.Equal(mixed, []int{0, 1}) && len(n.Inputs()) == 2 && (x.zeroed || p.layout(n.Input(1)).zeroed)
}

func isProduct(n *graph.Node) bool {
	return n.Is("MatMul", "Einsum") || query.OpName(n) == "com.microsoft::FusedMatMul"
}

// keepsZeros reports whether the weights of hidden keys are still 0 after a node.
func (p *Plan) keepsZeros(n *graph.Node) bool {
	zeroed := func(i int) bool { return n.Input(i) != nil && p.layout(n.Input(i)).zeroed }
	switch {
	case p.layout(n.Output(0)).keyAxis < 0:
		return false
	case n.Is("Where"):
		return (zeroed(1) || isZero(n.Input(1))) && (zeroed(2) || isZero(n.Input(2)))
	case n.Is("Mul"): // an infinity in the other factor would come from a slot that is not in use
		return zeroed(0) && p.layout(n.Input(1)).keyAxis < 0 || zeroed(1) && p.layout(n.Input(0)).keyAxis < 0
	}
	return zeroed(0) && (ops.Moves(n) || ops.IsCast(n) || ops.IsQuantizer(n))
}

func isZero(v *graph.Value) bool { return isScalar(v, func(x float64) bool { return x == 0 }) }

// isScalar reports whether v is a constant of one element, for which a test holds.
func isScalar(v *graph.Value, test func(float64) bool) bool {
	t := v.Constant()
	if t == nil || t.Len() != 1 {
		return false
	}
	numbers, err := tensors.Numbers(t)
	return err == nil && test(numbers[0])
}

// proveStride follows the tokens through an axis that they share with something else, and the keys through a change of shape.
func (p *Plan) proveStride(n *graph.Node) error {
	if ops.IsReshape(n) {
		return p.proveReshape(p.layout(n.Input(0)), p.layout(n.Output(0)))
	}
	inputs := p.operands(n, ofTokens)
	for _, y := range n.Outputs() {
		if y == nil || len(inputs) == 0 && p.layout(y).tokenAxis < 0 {
			continue
		}
		to := p.layout(y)
		if len(inputs) > 0 {
			to.stride = p.layout(n.Input(inputs[0])).stride
		}
		for _, i := range inputs {
			if from := p.layout(n.Input(i)); from.stride != to.stride || from.dims[from.tokenAxis] != to.dims[to.tokenAxis] && !n.Is("Tile") {
				return errors.New("pairs one token with another")
			}
		}
	}
	return nil
}

// proveReshape checks that as many elements lie between two tokens, and two keys, before and after.
func (p *Plan) proveReshape(from, to *layout) error {
	for kind, axis := range from.axes() {
		if axis < 0 {
			continue
		}
		target := to.axes()[kind]
		for _, s := range probes {
			before, after := ops.Product(from.at(s)[axis+1:]), ops.Product(to.at(s)[target+1:])
			if kind == ofTokens {
				if before *= from.stride; s == probes[0] && after > 0 {
					to.stride = max(1, before/after)
				}
				after *= to.stride
			}
			if before != after || kind == ofTokens && to.dims[target]%to.stride != 0 {
				return fmt.Errorf("shuffles the elements of different %s", axisNames[kind])
			}
		}
	}
	return nil
}

// stored gives package ops the operands that are constants.
type stored struct{}

func (stored) Constant(v *graph.Value) *tensorvalue.Value {
	if v == nil || v.Constant() == nil {
		return nil
	}
	value, _ := v.Constant().Value() // nil stands for unknown
	return value
}

func (s stored) Ints(v *graph.Value) ([]int64, bool) {
	value := s.Constant(v)
	if value == nil {
		return nil, false
	}
	list, err := value.Int64s()
	return list, err == nil
}

// keepsApart reports whether each place along an axis of an input affects only its own place in the node's results,
// and all places alike. It is false for every operator that it does not know.
func (p *Plan) keepsApart(n *graph.Node, input, axis int) bool {
	rank := len(p.layout(n.Input(input)).dims)
	own, err := ops.AxisOf(n, rank)
	elsewhere := err == nil && own != axis
	switch {
	case n.Domain() != "" && n.Domain() != schema.Microsoft:
		return false
	case broadcasts(n):
		return true
	case ops.IsReshape(n), n.Is("Transpose", "Expand"):
		return input == 0
	case ops.IsReduce(n):
		reduce, err := ops.ReduceOf(n, stored{}, rank)
		return err == nil && input == 0 && !slices.Contains(reduce.Axes, axis)
	case ops.IsSoftmax(n), n.Is("Concat", "Split", "ArgMax", "ArgMin", "TopK", "LpNormalization"):
		return elsewhere && (input == 0 || n.Is("Concat"))
	case ops.IsQuantizer(n):
		return input == 0 && (elsewhere || ops.Product(p.layout(n.Input(1)).at(probes[2])) == 1)
	}
	switch n.Op() {
	case "MatMul", "FusedMatMul", "Gemm", "FusedGemm", "MatMulNBits", "MatMulBnb4":
		return keptByProduct(n, input, axis, rank)
	case "Einsum":
		e, err := ops.EinsumOf(n, func(i int) int { return len(p.layout(n.Input(i)).dims) })
		return err == nil && slices.Contains(e.Result, e.Operands[input][axis])
	case "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization":
		first, ok := ops.Axis(ops.Int(n, "axis"), rank)
		return ok && input == 0 && axis < first
	case "SkipLayerNormalization", "SkipSimplifiedLayerNormalization", "MoE", "QMoE":
		return input < 2 && axis < rank-1
	case "Gather", "GatherBlockQuantized":
		return input == 1 || input == 0 && elsewhere && n.Is("Gather")
	case "GatherElements", "ScatterElements":
		return elsewhere && !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return p.layout(v).axes() != p.layout(n.Input(input)).axes() })
	case "OneHot":
		return input == 0
	case "Slice":
		slice, err := ops.SliceOf(n, stored{}, rank)
		return err == nil && input == 0 && !slices.Contains(slice.Axes, axis)
	case "Tile":
		repeats, known := stored{}.Ints(n.Input(1))
		return known && input == 0 && len(repeats) == rank && (repeats[axis] == 1 || axis == p.layout(n.Input(0)).tokenAxis)
	case "RotaryEmbedding":
		return p.keptByRotation(n, input, axis)
	}
	return false
}

func keptByProduct(n *graph.Node, input, axis, rank int) bool {
	summed := rank - 1 - input
	if input == 0 && ops.Int(n, "transA") != 0 || input == 1 && ops.Int(n, "transB") != 0 {
		summed = rank - 2 + input
	}
	if input == 2 {
		return n.Op() == "Gemm" || n.Op() == "FusedGemm"
	}
	return input < 2 && rank > 1 && axis != summed && ops.Int(n, "transBatchA")+ops.Int(n, "transBatchB") == 0
}

// keptByRotation needs a position, or an angle, for each token. With one position alone, the operator counts by itself.
func (p *Plan) keptByRotation(n *graph.Node, input, axis int) bool {
	x, positions := p.layout(n.Input(0)), ops.Operand(n, "position_ids")
	perToken := []*graph.Value{positions}
	if positions == nil {
		perToken = []*graph.Value{ops.Operand(n, "cos_cache"), ops.Operand(n, "sin_cache")}
	}
	if slices.ContainsFunc(perToken, func(v *graph.Value) bool { return v == nil || p.layout(v).tokenAxis != 1 }) {
		return false
	}
	return input == 0 && axis == len(x.dims)-2 && axis == x.tokenAxis || slices.Contains(perToken, n.Input(input))
}
