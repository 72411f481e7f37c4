package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/eval"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// LiftConstants gives constants one form, in which they can be shared.
var LiftConstants = &edit.Rule{
	Name: "lift-constants",
	Doc:  "turn Constant nodes into initializers",
	Ops:  []string{"Constant"},
	Match: func(e *edit.Editor, n *graph.Node) (func(), error) {
		v := n.Output(0)
		t := v.Constant()
		if t == nil || isSparse(v) || !edit.HoldsInitializers(n.Graph()) || v.IsOutput() && e.Model.IRVersion() < 4 {
			return nil, nil
		}
		return func() { e.SetConstant(v, t) }, nil
	},
}

// FoldConstants returns the rule that computes nodes whose inputs are all constant.
func FoldConstants(budget *Budget) *edit.Rule {
	f := &folder{budget: budget, work: map[*graph.Tensor]int{}, failures: map[*graph.Node]failure{}}
	return &edit.Rule{
		Name:  "fold-constants",
		Doc:   "compute nodes whose inputs are all constant, unless the model would grow much",
		Match: f.match,
	}
}

type folder struct {
	budget   *Budget
	work     map[*graph.Tensor]int   // how many nodes run when a deferred tensor is read
	failures map[*graph.Node]failure // so that a costly one is not repeated in every round
}

type failure struct {
	inputs []*graph.Tensor
	budget int64
	reason error
}

// foldSteps is about a second of computing.
const foldSteps = 1 << 30

var errNotComputable = errors.New("onnxtool cannot compute this operator exactly")

func (f *folder) match(e *edit.Editor, n *graph.Node) (func(), error) {
	if len(n.Inputs()) == 0 || n.Is("If") || isRandom(e, n) || isAliasOfOutput(n) {
		return nil, nil
	}
	inputs, err := weights(n.Inputs()...)
	switch {
	case errors.Is(err, errVaries) || slices.ContainsFunc(n.Captures(), varies):
		return nil, nil
	case isQuantization(n):
		return nil, errQuantized
	case err != nil:
		return nil, err
	case !eval.Supports(n):
		return nil, errNotComputable
	}
	for _, v := range n.Inputs() {
		if v != nil && isSparse(v) && v.Constant().ByteSize() > f.budget.Bytes {
			return nil, ErrGrowth
		}
	}
	size, known := resultSize(e, n)
	if known && !f.budget.allows(size, n) {
		return nil, ErrGrowth
	}
	results := f.deferred(e, n, inputs, size)
	if results == nil {
		if last := f.failures[n]; slices.Equal(last.inputs, inputs) && last.budget == f.budget.Bytes {
			return nil, last.reason
		}
		if results, err = f.computed(n, inputs); err != nil {
			f.failures[n] = failure{inputs, f.budget.Bytes, err}
			return nil, err
		}
	}
	return func() {
		for i, v := range slices.Clone(n.Outputs()) {
			if v.IsUsed() {
				e.SetConstant(v, results[i])
			}
		}
	}, nil
}

// isAliasOfOutput reports whether n is an Identity that must stay, as its output cannot be an initializer.
func isAliasOfOutput(n *graph.Node) bool {
	return n.Is("Identity") && n.Output(0).IsOutput() && n.Graph().Model().IRVersion() < 4
}

func isRandom(e *edit.Editor, n *graph.Node) bool {
	return ops.IsRandom(n) && (!n.Is("Dropout") || ops.IsTraining(n, e.Facts))
}

func isQuantization(n *graph.Node) bool {
	return ops.IsQuantize(n) || ops.IsDequantize(n) || n.Is("DynamicQuantizeLinear")
}

// stringBytes stands for the size of a string that is not yet computed.
const stringBytes = 8

// resultSize returns the bytes of n's outputs that are in use, if the facts tell.
func resultSize(e *edit.Editor, n *graph.Node) (total int64, known bool) {
	const huge = 1 << 40
	for _, v := range n.Outputs() {
		if !v.IsUsed() {
			continue
		}
		shape, static := e.Facts.Of(v).Static()
		if !static {
			return 0, false
		}
		count, err := tensorvalue.Count(shape)
		if err != nil || count > huge {
			return huge, true
		}
		if bits := int64(e.Elem(v).Bits()); bits > 0 {
			total += (count*bits + 7) / 8
		} else {
			total += count * stringBytes
		}
	}
	return total, true
}

// computed runs n now. Its results' size is judged again, as some depend on the data.
func (f *folder) computed(n *graph.Node, inputs []*graph.Tensor) ([]*graph.Tensor, error) {
	limits := eval.Limits{Elements: max(8*f.budget.Bytes, 1<<22), Steps: foldSteps}
	for _, t := range inputs {
		if t != nil {
			limits.Elements += t.Len()
		}
	}
	values, err := evaluate(limits, n, inputs)
	if err != nil {
		return nil, errNotComputable
	}
	var size int64
	results := make([]*graph.Tensor, len(n.Outputs()))
	for i, v := range n.Outputs() {
		if !v.IsUsed() {
			continue
		}
		if i >= len(values) || values[i] == nil {
			return nil, errNotComputable
		}
		results[i] = graph.NewTensor(values[i])
		size += results[i].ByteSize()
	}
	if !f.budget.allows(size, n) {
		return nil, ErrGrowth
	}
	return results, nil
}

func evaluate(limits eval.Limits, n *graph.Node, inputs []*graph.Tensor) ([]*tensorvalue.Value, error) {
	values := make([]*tensorvalue.Value, len(inputs))
	for i, t := range inputs {
		if t == nil {
			continue
		}
		var err error
		if values[i], err = t.Value(); err != nil {
			return nil, err
		}
	}
	return limits.Run(n, values)
}
