package cure

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// A provider may hold a tensor in one form only, and may need its weights stored. This file gives it them so.

func sharingCures() []*Cure {
	return []*Cure{flatBias, copyWeight, lengthenWeight, storeRequantized, separateScales, rescaleResult}
}

var flatBias = operator("flatten-bias", "give a Gemm its bias of shape [1,N] as a vector", "", flattenBias, reason.Context).suiting(func(n *graph.Node) bool {
	return slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool {
		return v != nil && len(v.Uses()) > 1 && slices.ContainsFunc(v.Uses(), isBias)
	})
})

// suiting spares a cure the rehearsal, in which the other readers of a value would be missing.
func (c *Cure) suiting(suits func(*graph.Node) bool) *Cure {
	c.Suits = suits
	return c
}

// isBias also holds for what the runtime makes a Gemm's bias.
func isBias(use graph.Use) bool {
	return use.Node.Is("Gemm") && use.Index == 2 || use.Node.Is("Add") && use.Node.Input(1-use.Index).Producer().Is("MatMul")
}

// flattenBias changes the Gemms that read a row, whichever of its readers is refused.
func flattenBias(s site) error {
	for _, v := range slices.Clone(s.Node.Inputs()) {
		if v == nil || len(v.Uses()) < 2 || s.Editor.Rank(v) != 2 || !s.Editor.Dims(v)[0].Is(1) {
			continue
		}
		for _, use := range slices.Clone(v.Uses()) {
			if isBias(use) && (use.Index == 2 || s.Editor.Rank(use.Node.Input(1-use.Index)) > 1) {
				s.Editor.SetInput(use.Node, use.Index, s.Editor.At(use.Node).Squeeze(v, 0))
			}
		}
	}
	return nil
}

// maxDerivation bounds the nodes between a stored weight and its reader.
const maxDerivation = 8

// storedSource returns the constant of which v is only another form, or nil.
func storedSource(v *graph.Value) *graph.Value {
	for range maxDerivation {
		if v == nil || v.Constant() != nil {
			return v
		}
		n := v.Producer()
		if !n.Is("Identity", "Transpose", "Cast") && !ops.IsReshape(n) && !ops.IsQuantizer(n) {
			break
		}
		v = n.Input(0)
	}
	return nil
}

// isSharedWeight reports whether v is a form of a constant, and has more than one reader on the way from there.
func isSharedWeight(v *graph.Value) bool {
	source := storedSource(v)
	for ; source != nil; v = v.Producer().Input(0) {
		if shared := len(v.Uses()) > 1; shared || v == source {
			return shared && len(source.Constant().Shape()) > 0
		}
	}
	return false
}

var copyWeight = &Cure{
	Rule: edit.Rule{
		Name:  "copy-weight",
		Doc:   "give a node its own copy of a weight that others read in another layout or with another scale",
		Cures: []string{"shared-layout", "shared-scale", reason.Context},
	},
	Suits: func(n *graph.Node) bool { return slices.ContainsFunc(weightsOf(n), isSharedWeight) },
	Whole: func(e *edit.Editor, c Case) (Outcome, error) {
		copies := map[weightReading]*graph.Value{}
		count, err := rewriteEach(e, c.Nodes, func(s site) error {
			for i, v := range weightsOf(s.Node) {
				if !isSharedWeight(v) {
					continue
				}
				key := weightReading{v, s.Node.Graph(), s.Node.Op(), i, s.Node.Is("Gemm") && s.Int("transA") != 0, s.Node.Is("Gemm") && s.Int("transB") != 0}
				if copies[key] == nil || !e.Available(copies[key], s.Node) {
					copies[key] = s.derivedAgain(v, func(source *graph.Value) *graph.Value { return s.Tensor(source.Constant()) })
				}
				e.SetInput(s.Node, i, copies[key])
			}
			return nil
		})
		return Outcome{Count: count}, err
	},
}

// Nodes with the same weightReading can share one copy.
type weightReading struct {
	weight         *graph.Value
	graph          *graph.Graph
	op             string
	input          int
	transA, transB bool
}

// weightsOf returns the inputs of n that may be weights, which shapes, axes and scales are not.
func weightsOf(n *graph.Node) []*graph.Value {
	if n.Is("Conv", "ConvTranspose", "Gemm", "MatMul", "Einsum", "Concat", "LayerNormalization", "RMSNormalization", "InstanceNormalization") || ops.IsBroadcast(n) {
		return slices.Clone(n.Inputs())
	}
	return []*graph.Value{n.Input(0)}
}

// derivedAgain repeats the nodes that lead from a constant to v, on what takes that constant's place.
func (s site) derivedAgain(v *graph.Value, start func(source *graph.Value) *graph.Value) *graph.Value {
	if v.Constant() != nil {
		return start(v)
	}
	inputs := slices.Clone(v.Producer().Inputs())
	inputs[0] = s.derivedAgain(inputs[0], start)
	return s.Like(v.Producer(), inputs...)
}

// maxMerged is the most elements of the equal constants that ONNX Runtime merges.
const maxMerged = 8

// lengthenWeight rests on the runtime merging constants first, and folding them only then.
var lengthenWeight = func() *Cure {
	c := operator("lengthen-weight", "cut a tiny weight from a longer one, as ONNX Runtime would merge a mere copy with its original", "", cutFromLonger,
		"shared-layout", "shared-scale").suiting(func(n *graph.Node) bool { return slices.ContainsFunc(weightsOf(n), isTinyWeight) })
	c.Unfolded = true
	return c
}()

func isTinyWeight(v *graph.Value) bool {
	source := storedSource(v)
	return source != nil && source.Constant().Len() > 1 && source.Constant().Len() <= maxMerged
}

func cutFromLonger(s site) error {
	for i, v := range weightsOf(s.Node) {
		if isTinyWeight(v) {
			s.Editor.SetInput(s.Node, i, s.derivedAgain(v, func(source *graph.Value) *graph.Value {
				t := source.Constant()
				copies := slices.Repeat([]*graph.Value{s.Tensor(t)}, int(maxMerged/t.Len()+1))
				return s.Cut(settled(s.Editor, s.Concat(0, copies...)), 0, 0, t.Shape()[0])
			}))
		}
	}
	return nil
}

var storeRequantized = &Cure{
	Rule: edit.Rule{
		Name:  "store-requantized",
		Doc:   "store weights as they are after the model has quantized them again",
		Ops:   productsAndQuantizers,
		Cures: []string{"computed-weights", reason.ConstantInput, reason.Quantization},
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			integers := requantized(n)
			if len(integers) == 0 {
				return nil
			}
			return s.Do(func() {
				for _, v := range integers {
					if t := computedOnce(e, v).Constant(); t != nil && v.Constant() == nil {
						e.SetConstant(v, t)
					}
				}
			})
		},
	},
	Suits: func(n *graph.Node) bool { return len(requantized(n)) > 0 },
}

// requantized returns the integers that n writes or reads, if they are made of a dequantized weight.
func requantized(n *graph.Node) (integers []*graph.Value) {
	for _, v := range append(slices.Clone(n.Inputs()), n.Output(0)) {
		if ops.IsDequantized(v) {
			v = v.Producer().Input(0)
		}
		if q := v.Producer(); ops.IsQuantize(q) && q.Input(0).Constant() == nil && storedSource(v) != nil {
			integers = append(integers, v)
		}
	}
	return integers
}

// computedOnce returns a form of a stored weight as a constant, or else as it is.
func computedOnce(e *edit.Editor, v *graph.Value) *graph.Value {
	if v.Constant() != nil {
		return v
	}
	n := v.Producer()
	inputs := slices.Clone(n.Inputs())
	if inputs[0] = computedOnce(e, inputs[0]); inputs[0].Constant() == nil {
		return v
	}
	return settled(e, e.At(n).Like(n, inputs...))
}

var separateScales = operator("separate-scales", "convert integers that are read with a second scale into a tensor of their own", "", separateScale, "shared-scale").
	suiting(readsDequantized)

func separateScale(s site) error {
	readers := []*graph.Node{s.Node}
	for _, v := range s.Node.Inputs() {
		readers = append(readers, v.Producer())
	}
	for _, dq := range readers {
		own, known := gridOf(s.Editor, dq)
		if !known || !ops.IsDequantize(dq) || dq.Input(0).Constant() != nil {
			continue
		}
		x := dq.Input(0)
		elem := s.Editor.Elem(x)
		first, found := firstGrid(s.Editor, x, own)
		if !found || !elem.IsInteger() || elem.Bits() > 16 {
			continue
		}
		// The numbers land within rounding of the second grid's, so quantizing them gives the same integers.
		at := site{s.Editor.Site(dq)}
		from, to := paramsAt(at.Builder, first, elem), paramsAt(at.Builder, own, elem)
		y := at.By("Mul", at.Like(dq, x, from.Scale, from.Zero), own.Scale/first.Scale)
		if own.Zero != first.Zero {
			y = at.By("Add", y, (first.Zero-own.Zero)*own.Scale)
		}
		s.Editor.SetInput(dq, 0, at.Op(quantizerFor(dq), y, to.Scale, to.Zero))
	}
	return nil
}

var rescaleResult = operator("rescale-result", "pass the quantized result of a Sigmoid or Tanh through a node that changes nothing, to get the model's scale back",
	"Sigmoid Tanh", passThroughMax, "fixed-scale").suiting(always)

// passThroughMax needs an operator, as the runtime would merge two pairs of quantizers in a row.
func passThroughMax(s site) error {
	for _, use := range slices.Clone(s.Node.Output(0).Uses()) {
		q := use.Node
		if _, known := gridOf(s.Editor, q); !known || !ops.IsQuantize(q) || use.Index != 0 {
			continue
		}
		b := s.Editor.At(q)
		y := b.Op(strings.Replace(query.OpName(q), "Quantize", "Dequantize", 1), append([]*graph.Value{b.Like(q, q.Inputs()...)}, q.Inputs()[1:]...)...)
		s.Editor.SetInput(q, 0, b.Op("Max", y, y))
	}
	return nil
}

// firstGrid returns the grid on which the integers x are written, or else read elsewhere, if that is not own.
func firstGrid(e *edit.Editor, x *graph.Value, own quant.Grid) (quant.Grid, bool) {
	if g, known := gridOf(e, x.Producer()); known {
		return g, g != own
	}
	for _, use := range x.Uses() {
		if g, known := gridOf(e, use.Node); known && g != own {
			return g, true
		}
	}
	return quant.Grid{}, false
}

// quantizerFor names the QuantizeLinear of a DequantizeLinear's domain.
func quantizerFor(dq *graph.Node) string {
	if dq.Domain() == "" {
		return "QuantizeLinear"
	}
	return dq.Domain() + "::QuantizeLinear"
}
