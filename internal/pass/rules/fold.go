package rules

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// liftConstants gives constants one form, in which they can be shared.
var liftConstants = &edit.Rule{
	Name: "lift-constants",
	Doc:  "turn Constant nodes into initializers",
	Ops:  []string{"Constant"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		v := n.Output(0)
		t := v.Constant()
		if t == nil || query.IsSparse(v) || !edit.HoldsInitializers(n.Graph()) || v.IsOutput() && e.Model.IRVersion() < 4 {
			return nil
		}
		e.SetConstant(v, t)
		return nil
	},
}

// FoldConstants returns the rule that computes nodes whose inputs are all constant.
func FoldConstants(budget *Budget) *edit.Rule {
	f := &folder{budget: budget, work: map[*graph.Tensor]int{}, held: map[*graph.Node]bool{}, failures: map[*graph.Node]failure{}}
	return &edit.Rule{
		Name: "fold-constants",
		Doc:  "compute nodes whose inputs are all constant, unless the model would grow much",
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			results, err := f.fold(e, n)
			if errors.Is(err, ErrGrowth) {
				f.held[n] = true
			}
			if results == nil {
				return reportable(err)
			}
			for i, v := range slices.Clone(n.Outputs()) {
				if v.IsUsed() {
					e.SetConstant(v, results[i])
				}
			}
			return nil
		},
	}
}

type folder struct {
	budget *Budget
	work   map[*graph.Tensor]int // how many nodes run when a deferred tensor is read
	// held has the nodes that were left for their size alone. A later one may
	// shrink their results again, and then folds together with them.
	held     map[*graph.Node]bool
	failures map[*graph.Node]failure // so that a costly one is not repeated in every round
}

type failure struct {
	inputs []*graph.Value
	budget int64
	reason error
}

// The bounds of one fold: the nodes that it spans, the elements by which an
// intermediate result may exceed its inputs, and about a second of computing.
const (
	foldNodes    = 32
	foldElements = 1 << 22
	foldSteps    = 1 << 30
)

var errNotComputable = errors.New("onnxtool cannot compute this operator exactly")

// fold returns a tensor for each output of n that is in use, or nil.
func (f *folder) fold(e *edit.Editor, n *graph.Node) ([]*graph.Tensor, error) {
	if len(n.Inputs()) == 0 || n.Is("If") || isRandom(e, n) || isAliasOfOutput(n) {
		return nil, nil
	}
	var run []*graph.Node
	switch err := f.gather(n, &run, 0); {
	case errors.Is(err, errVaries) || slices.ContainsFunc(n.Captures(), varies):
		return nil, nil
	case isQuantization(n):
		return nil, errQuantized
	case err != nil:
		return nil, err
	case !eval.Supports(n):
		return nil, errNotComputable
	}
	size, known := resultSize(e, n)
	if known && !f.budget.allows(size, n) {
		return nil, ErrGrowth
	}
	if results := f.deferred(e, run, size); results != nil {
		return results, nil
	}
	if last := f.failures[n]; slices.Equal(last.inputs, n.Inputs()) && last.budget == f.budget.Bytes {
		return nil, last.reason
	}
	results, err := f.computed(run)
	if err != nil {
		f.failures[n] = failure{slices.Clone(n.Inputs()), f.budget.Bytes, err}
	}
	return results, err
}

// gather appends to run the held nodes that n depends on, in order, and then n.
// All else that they read must be constant.
func (f *folder) gather(n *graph.Node, run *[]*graph.Node, depth int) error {
	if depth+len(*run) > foldNodes || slices.ContainsFunc(n.Inputs(), f.isLive) {
		return errVaries
	}
	for _, v := range n.Inputs() {
		var err error
		switch p := v.Producer(); {
		case !f.held[p]:
			if _, err = weights(v); err == nil && v != nil && query.IsSparse(v) && v.Constant().ByteSize() > f.budget.Bytes {
				err = ErrGrowth
			}
		case !slices.Contains(*run, p):
			err = f.gather(p, run, depth+1)
		}
		if err != nil {
			return err
		}
	}
	*run = append(*run, n)
	return nil
}

// isLive reports whether v is only known at run time.
func (f *folder) isLive(v *graph.Value) bool {
	return varies(v) && !edit.Overridable(v) && !f.held[v.Producer()]
}

// isAliasOfOutput reports whether n is an Identity that must stay, as its output cannot be an initializer.
func isAliasOfOutput(n *graph.Node) bool {
	return n.Is("Identity") && n.Output(0).IsOutput() && n.Graph().Model().IRVersion() < 4
}

func isRandom(e *edit.Editor, n *graph.Node) bool {
	return ops.IsRandom(n) && (!n.Is("Dropout") || ops.IsTraining(n, e.Facts))
}

func isQuantization(n *graph.Node) bool {
	return ops.IsQuantizer(n) || n.Is("DynamicQuantizeLinear")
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

// computed runs the nodes now. The size of the last one's results is judged again, as some depend on the data.
func (f *folder) computed(run []*graph.Node) ([]*graph.Tensor, error) {
	known := map[*graph.Value]*graph.Tensor{}
	for _, n := range run {
		inputs, room := f.operands(n, known)
		values, err := evaluate(eval.Limits{Elements: room, Steps: foldSteps}, n, inputs)
		if err != nil && len(run) > 1 {
			return nil, ErrGrowth
		}
		for i, v := range n.Outputs() {
			if !v.IsUsed() {
				continue
			}
			if i >= len(values) || values[i] == nil {
				return nil, errNotComputable
			}
			known[v] = graph.NewTensor(values[i])
		}
	}
	last, size := run[len(run)-1], int64(0)
	results := make([]*graph.Tensor, len(last.Outputs()))
	for i, v := range last.Outputs() {
		if results[i] = known[v]; results[i] != nil {
			size += results[i].ByteSize()
		}
	}
	if !f.budget.allows(size, last) {
		return nil, ErrGrowth
	}
	return results, nil
}

// operands returns the inputs of a node of a run, given the results of those before it, and how many elements it may make.
func (f *folder) operands(n *graph.Node, known map[*graph.Value]*graph.Tensor) (inputs []*graph.Tensor, room int64) {
	inputs, room = make([]*graph.Tensor, len(n.Inputs())), max(f.budget.Bytes, foldElements)
	for i, v := range n.Inputs() {
		if inputs[i] = known[v]; v != nil && inputs[i] == nil {
			inputs[i] = v.Constant()
			room += inputs[i].Len()
		}
	}
	return inputs, room
}

func evaluate(limits eval.Limits, n *graph.Node, inputs []*graph.Tensor) ([]*tensorvalue.Value, error) {
	values, err := tensors.ReadAll(inputs)
	if err != nil {
		return nil, err
	}
	return limits.Run(n, values)
}
