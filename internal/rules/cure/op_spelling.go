package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// spellingCures say the same in the words that a small backend reads.
func spellingCures() []*Cure {
	respell := operator("respell-window", "state the kernel and pads of a convolution or pool, and drop attributes at their defaults",
		"Conv MaxPool AveragePool", respellWindow, reason.Attribute)
	// Spelling is no advice for a window that is really dilated, grouped or rounded up.
	respell.Suits = func(n *graph.Node) bool {
		return n.Is(respell.Ops...) && ops.Product(n.Attr("dilations").Ints()) == 1 && n.Attr("group").Int() <= 1 && n.Attr("ceil_mode").Int() == 0
	}
	return []*Cure{
		respell,
		operator("count-axes-from-front", "replace negative axes", "ArgMax ArgMin Concat Flatten Gather LogSoftmax Softmax Split Squeeze Unsqueeze "+
			"ReduceMax ReduceMean ReduceMin ReduceSum", countAxesFromFront, reason.Attribute),
		operator("state-shape", "write any change of shape as a Reshape to the dims themselves", "Reshape Flatten Squeeze Unsqueeze", stateShape,
			lacking(reason.Attribute, reason.InputValue, reason.ConstantInput)...),
		operator("copy-repeated-input", "give each input of a node a value of its own", "Add Concat Div Gemm MatMul Max Min Mul Sub Sum", copyRepeatedInput, reason.Arity),
	}
}

func respellWindow(s site) error {
	kernel, _ := s.sizes(s.in(1), 2)
	w, err := ops.WindowOf(s.n, kernel)
	if err != nil {
		return err
	}
	if w.Same() {
		if w, _, err = s.fixedWindow(); err != nil {
			return err
		}
	}
	if cmp.Or(s.text("auto_pad"), ops.NotSet) != ops.NotSet {
		s.e.SetAttr(s.n, graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...))
	}
	if !ops.Has(s.n, "kernel_shape") {
		s.e.SetAttr(s.n, graph.IntsAttr("kernel_shape", w.Kernel...))
	}
	idle := map[string]bool{"auto_pad": true, "dilations": ops.Product(w.Dilations) == 1, "ceil_mode": !w.Ceil, "storage_order": !s.wants(1)}
	for _, a := range slices.Clone(s.n.Attrs()) {
		if idle[a.Name()] {
			s.e.RemoveAttr(s.n, a.Name())
		}
	}
	return nil
}

func countAxesFromFront(s site) error {
	if !ops.Has(s.n, "axis") && s.int("axis") < 0 && s.rank() > 0 {
		s.e.SetAttr(s.n, graph.IntAttr("axis", s.int("axis")))
	}
	if !ops.Has(s.n, "axis") && !ops.Has(s.n, "axes") {
		return nil
	}
	return opset.NegativeAxes.Apply(s.e, s.n)
}

func stateShape(s site) error {
	dims, fixed := s.sizes(s.n.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	if s.n.Is("Reshape") && s.in(1).Constant() != nil && s.int("allowzero") == 0 {
		if target, _ := s.e.Facts.Ints(s.in(1)); slices.Equal(target, dims) {
			return nil
		}
	}
	return s.replace(s.Reshape(s.in(0), dims...))
}

func copyRepeatedInput(s site) error {
	for i, v := range slices.Clone(s.n.Inputs()) {
		if v != nil && slices.Contains(s.n.Inputs()[:i], v) {
			s.e.SetInput(s.n, i, s.Op("Identity", v))
		}
	}
	return nil
}
