package precision

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A format is the range of a 16-bit type.
type format struct {
	least, normal, largest float64 // above zero; with full precision; finite
	exactTo                float64 // no integer up to here is rounded
}

func formatOf(t tensorvalue.Type) format {
	if t == tensorvalue.Float16 {
		return format{0x1p-24, 0x1p-14, ops.Largest(tensorvalue.Float16), ops.WholeUpTo(tensorvalue.Float16)}
	}
	return format{0x1p-133, 0x1p-126, ops.Largest(tensorvalue.BFloat16), ops.WholeUpTo(tensorvalue.BFloat16)}
}

// headroom is how large an input or the result of a layer may be, and still fit after any scaling that is converted.
const headroom = 16

// traits say what the model shows of a value's elements. One with none is ordinary, and is taken to fit.
type traits uint16

const (
	large   traits = 1 << iota // may be beyond the range, or be integers that would be rounded
	small                      // may all be below the range
	spiked                     // beyond the range where an epsilon alone kept a divisor from zero
	floored                    // has a part below the range, which matters only near zero
	counted                    // comes from integers
	widened                    // the author cast it from 16 bits to float32
	stated                     // the author cast it to float32 from a wider type, or from an input
	varies                     // depends on the elements of an input, not just on shapes and constants
	matrix                     // is a weight of two or more dims
	learned                    // has passed through such weights, which set its scale
	whole                      // is an integer

	outOfRange = large | small | spiked
	authored   = widened | stated
)

// An estimate is what is known of a value's size.
type estimate struct {
	traits
	span
	// gain is the size that constants give it, if inputs and the results of layers are of size 1.
	gain float64
}

func (t traits) has(some traits) bool { return t&some != 0 }

func ordinary(t traits) estimate { return estimate{t, anything(), 1} }

func (e estimate) times(f estimate) estimate {
	e.traits, e.gain = e.traits|f.traits, e.gain*f.gain
	return e
}

// inverse estimates 1/e. A count that divides makes a mean, which is of ordinary size.
func (e estimate) inverse() estimate {
	inverse := ordinary(e.traits &^ (outOfRange | floored))
	if e.has(small) {
		inverse.traits |= large
	}
	if e.has(floored) {
		inverse.traits |= spiked
	}
	switch {
	case e.has(spiked) || e.has(large) && e.has(counted):
		inverse.traits |= floored
	case e.has(large):
		inverse.traits |= small
	}
	if !e.has(varies|counted) && e.gap() > 0 {
		inverse.gain = 1 / e.gap()
	} else if e.gain > 0 && !e.has(counted) {
		inverse.gain = 1 / e.gain
	}
	return inverse
}

func (e estimate) raisedTo(exponent estimate) estimate {
	if exponent.high < 0 {
		e = e.inverse()
	} else if exponent.low < 0 {
		e.traits |= e.inverse().traits
	}
	if exponent.has(large | spiked) {
		e.traits |= large
	}
	if exponent.finite() {
		e.gain = math.Pow(e.gain, exponent.reach())
	}
	return e
}

// sum estimates a sum or a choice of terms. One of ordinary size outweighs those that are small.
func sum(terms ...estimate) (total estimate) {
	outweighed, guard := false, false
	for _, term := range terms {
		total.traits, total.gain = total.traits|term.traits, max(total.gain, term.gain)
		outweighed = outweighed || !term.has(small) && term.gain > 0
		guard = guard || term.has(small) && !term.has(learned)
	}
	if outweighed {
		total.traits &^= small
	}
	if outweighed && guard {
		total.traits |= floored
	}
	return total
}

// isProduct reports a node that sums products of its first two inputs.
func isProduct(n *graph.Node) bool {
	return ops.IsWeighted(n) || n.Is("Einsum")
}

// isLayer reports a node that applies weights to something that varies.
func (a *analysis) isLayer(n *graph.Node) bool {
	switch {
	case !a.anyHas(n.Inputs(), varies):
		return false
	case ops.Moves(n):
		return a.of(n.Input(0)).has(matrix)
	}
	return (isProduct(n) || ops.IsRecurrent(n) || n.Domain() != "" || n.Is("MatMulInteger", "ConvInteger", "QLinearConv", "QLinearMatMul", "DeformConv")) &&
		a.anyHas(n.Inputs(), matrix)
}

// lineage returns the traits of a node's results that tell where they come from.
func (a *analysis) lineage(n *graph.Node, data []estimate) (t traits) {
	if n.Is("Shape", "Size") {
		return 0
	}
	if ops.IsRandom(n) || len(n.Subgraphs()) > 0 || a.anyHas(n.Inputs(), varies) {
		t = varies
	}
	all, ends := whole, traits(0)
	for _, e := range data {
		t, all = t|e.traits&(learned|counted|authored|matrix), all&e.traits
		if e.has(learned) {
			ends |= (counted | stated) &^ e.traits
		}
	}
	if a.isLayer(n) {
		t, ends = t|learned, counted|stated
	}
	if t.has(varies) {
		ends |= matrix
	}
	t &^= ends
	if ops.Moves(n) || ops.IsCast(n) || isProduct(n) || n.Is("Add", "Sub", "Mul", "Neg", "Abs", "Relu", "Max", "Min", "Sum", "Clip", "Where", "Concat", "Pad", "Range", "ReduceSum", "CumSum") {
		t |= all
	}
	if ops.IsRounding(n) || n.Is("Range") {
		t |= counted
	}
	return t
}

// operands returns the estimates of a node's inputs by position, and those of them that its results are made of.
func (a *analysis) operands(n *graph.Node) (all, data []estimate) {
	all = make([]estimate, max(len(n.Inputs()), 5))
	for i, v := range n.Inputs() {
		if v == nil {
			continue
		}
		all[i] = a.of(v)
		if role := a.role(n, i); role != Unconverted {
			all[i], a.epsilons[v] = ordinary(0), role == Raised
		}
		if !all[i].has(varies) && a.anyHas(n.Inputs()[:min(2, len(n.Inputs()))], learned) && !isSensitive(n, i) {
			all[i].traits &^= floored // weights may have a few tiny elements
		}
		if a.isData(n, i) {
			data = append(data, all[i])
		}
	}
	return all, data
}

// isData tells the inputs whose size bears on that of the results from indices, shapes, conditions and masks.
func (a *analysis) isData(n *graph.Node, i int) bool {
	switch {
	case ops.Moves(n) || ops.IsCast(n) || n.Is("Resize", "Upsample", "GridSample", "RoiAlign", "Dropout"):
		return i == 0
	case n.Is("Where"):
		return i > 0
	case n.Is("ConstantOfShape", "EyeLike", "RandomNormalLike", "RandomUniformLike"), isAttentionMask(n, i) && n.Output(3) == nil:
		return false
	}
	return !a.isDiscrete(n.Input(i)) || i == 0 || ops.IsBroadcast(n)
}

func isAttentionMask(n *graph.Node, i int) bool {
	op := schema.Of(n)
	return op != nil && op.Input(i) != nil && slices.Contains([]string{"attn_mask", "attention_bias"}, op.Input(i).Name)
}

// scale estimates the size of a node's results from that of its operands.
func (a *analysis) scale(n *graph.Node, in, data []estimate) estimate {
	x, y := in[0], in[1]
	switch {
	case a.normalized(n) != nil:
		return ordinary(0)
	case ops.IsNormalization(n) && n.Input(1) != nil:
		return sum(y, in[2])
	case ops.IsNormalization(n), ops.IsRecurrent(n) && n.Attr("activations") == nil:
		return ordinary(0)
	case n.Is("BatchNormalization"):
		if x.gain = 1; in[4].has(outOfRange) { // the statistics undo the scale that they show
			x = ordinary(0)
		}
		return sum(x.times(y), in[2])
	case n.Is("Mul"):
		return x.times(y)
	case n.Is("Div"):
		return x.times(y.inverse())
	case n.Is("Reciprocal"):
		return x.inverse()
	case n.Is("Pow"):
		return x.raisedTo(y)
	case n.Is("Sqrt"):
		return x.raisedTo(estimate{span: spanOf(0.5)})
	case n.Is("ReduceSumSquare"):
		return x.times(x)
	case n.Is("Exp", "Cosh", "Cos", "Acos", "Sigmoid", "HardSigmoid", "Softmax", "LogSoftmax", "Softplus", "Log", "Sign", "LpNormalization"):
		return ordinary(x.traits & (large | spiked))
	case isProduct(n) && !n.Is("Einsum"):
		return sum(x.times(y).times(a.factor(n, "alpha")), in[2].times(a.factor(n, "beta")))
	case n.Is("Add", "Sub", "Sum", "Mean", "Where", "Concat", "Pad"):
		return a.withAttributes(n, sum(data...))
	case n.Is("Clip", "Max", "Min"):
		return a.withAttributes(n, limited(data))
	}
	e := ordinary(0)
	if len(data) > 0 {
		e.gain = data[0].gain
	}
	for _, operand := range data {
		e.traits |= operand.traits
	}
	return a.withAttributes(n, e)
}

// limited estimates a maximum, a minimum or a Clip. A constant bound leaves what is small as it is.
func limited(data []estimate) estimate {
	total, moving := sum(data...), sum(slices.DeleteFunc(slices.Clone(data), func(e estimate) bool { return !e.has(varies) })...)
	if moving.has(varies) {
		total.traits, total.gain = total.traits|moving.traits&small, moving.gain
	}
	return total
}

func (a *analysis) factor(n *graph.Node, name string) estimate {
	if attribute := n.Attr(name); attribute != nil {
		return a.attribute(n, attribute)
	}
	return ordinary(0)
}

// withAttributes allows for the slopes, factors and fills that a node holds.
func (a *analysis) withAttributes(n *graph.Node, e estimate) estimate {
	for _, attribute := range n.Attrs() {
		if !a.isMisfit(n, attribute) {
			continue
		}
		switch number := a.attribute(n, attribute); {
		case !number.has(small):
			e.traits |= large
		case n.Is("Selu") || n.Domain() != "" && attribute.Name() == "alpha":
			e.traits |= small
		default:
			e.traits |= floored
		}
	}
	return e
}

// estimateOf estimates a result of a node, which has that lineage and scale.
func (a *analysis) estimateOf(v *graph.Value, lineage traits, e estimate) estimate {
	n, bounds := v.Producer(), a.bounds(v)
	if a.isDiscrete(v) {
		return a.integers(lineage, bounds)
	}
	e.traits, e.span = e.traits&(outOfRange|floored)|lineage, bounds
	if a.isLayer(n) {
		e.traits &^= spiked | floored
		e.gain = a.layerGain(n)
	}
	if x, y := a.of(n.Input(0)), a.of(n.Input(1)); n.Is("Mul", "Div") && x.traits&(learned|spiked) == learned || n.Is("Mul") && y.traits&(learned|spiked) == learned {
		e.traits &^= spiked // a ratio that training has seen is as ordinary as one without an epsilon
	}
	if ops.IsCast(n) {
		e.traits = e.traits&^authored | a.authorship(n)
	}
	maskedScores := n.Is("Attention") && v.Index() == 3 && ops.Int(n, "qk_matmul_output_mode")%3 != 0
	if maskedScores || a.mayAddMask(n) || n.Is("Range") && !bounds.finite() {
		e.traits |= large
	}
	return a.settle(n, e)
}

// integers estimates integers as they would be in a float.
func (a *analysis) integers(lineage traits, bounds span) estimate {
	e := estimate{lineage&(varies|learned|matrix) | counted | whole, bounds, 1}
	if bounds.finite() {
		e.gain = bounds.reach()
	}
	if bounds.reach() > a.exactTo {
		e.traits |= large
	}
	return e
}

// layerGain is 1, as training brings a layer's results to an ordinary size, unless its weights are near the end of the range.
func (a *analysis) layerGain(n *graph.Node) float64 {
	gain := 1.0
	for _, v := range n.Inputs() {
		if e := a.of(v); e.has(matrix) && !e.has(counted) && e.gain > a.largest/headroom/headroom {
			gain = max(gain, e.gain)
		}
	}
	return gain
}

// authorship tells whether a Cast opens a stretch that the author wants in float32. Any other Cast closes one.
func (a *analysis) authorship(n *graph.Node) traits {
	x := n.Input(0)
	switch from := a.of(x); {
	case !n.Is("Cast") || a.elem(n.Output(0)) != tensorvalue.Float32 || !a.elem(x).IsFloat() || !from.has(varies):
		return 0
	case a.elem(x).Bits() == 16 && (!isModelInput(x) || a.givesHalves):
		return widened
	case from.has(stated):
		return 0 // in a float32 export, the cast back is to float32 too
	}
	return stated
}

// settle lets the bounds and the gain of a result have their say.
func (a *analysis) settle(n *graph.Node, e estimate) estimate {
	reach, wasLarge := e.reach(), e.has(large)
	if e.finite() && (!e.has(varies) || n.Is("Exp", "Pow") && reach > a.largest) {
		e.gain = reach
	}
	if e.gain = min(max(e.gain, e.gap()), reach); math.IsNaN(e.gain) {
		e.gain = 1
	}
	exact := !e.has(counted) || !e.has(whole) || reach <= a.exactTo
	switch {
	case reach <= a.largest && exact:
		e.traits &^= large | spiked
	case !exact || e.gain > a.largest/headroom && !ops.Moves(n) && !math.IsInf(e.gap(), 0):
		e.traits |= large
	}
	switch {
	case e.gap() >= a.normal:
		e.traits &^= small | floored
	case e.gain > 0 && e.gain < a.normal:
		e.traits |= small
	case e.has(small) && e.finite() && (wasLarge || !e.has(varies)): // the scales cancel
		e.traits = e.traits&^small | floored
	}
	if a.keepsMargin(n, e) {
		e.traits |= floored
	}
	if a.elem(n.Output(0)) == a.to {
		e.traits &^= outOfRange | floored
	}
	return e
}

// keepsMargin reports a bound just short of 1, as on a probability, or a difference that such a bound keeps from zero.
// Rounding closes the gap.
func (a *analysis) keepsMargin(n *graph.Node, e estimate) bool {
	switch {
	case n.Is("Clip", "Min", "Max"):
		return a.isNearOne(e.low) || a.isNearOne(e.high)
	case n.Is("Add", "Sub"):
		return e.gap() > 0 && a.anyHas(n.Inputs(), floored) && a.isNearOne(1-e.gap())
	}
	return false
}

// isNearOne reports a number whose distance from 1 or -1 would lose all but a few bits.
func (f format) isNearOne(x float64) bool {
	distance := math.Abs(math.Abs(x) - 1)
	return distance > 0 && distance < headroom/f.exactTo
}
