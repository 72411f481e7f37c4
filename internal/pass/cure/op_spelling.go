package cure

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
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
	return append(statingCures(),
		respell,
		operator("count-axes-from-front", "replace negative axes", "ArgMax ArgMin Concat Flatten Gather LogSoftmax Softmax Split Squeeze Unsqueeze "+
			"ReduceMax ReduceMean ReduceMin ReduceSum", countAxesFromFront, reason.Attribute),
		operator("state-shape", "write any change of shape as a Reshape to the dims themselves", "Reshape Flatten Squeeze Unsqueeze", stateShape,
			lacking(reason.Attribute, reason.InputValue, reason.ConstantInput)...),
		operator("copy-repeated-input", "give each input of a node a value of its own", "Add Concat Div Gemm MatMul Max Min Mul Sub Sum", copyRepeatedInput, reason.Arity),
	)
}

func respellWindow(s site) error {
	kernel, _ := s.Sizes(s.In(1), 2)
	w, err := ops.WindowOf(s.Node, kernel)
	if err != nil {
		return err
	}
	if w.Same() {
		if w, _, err = s.fixedWindow(); err != nil {
			return err
		}
	}
	if cmp.Or(s.Text("auto_pad"), ops.NotSet) != ops.NotSet {
		s.Editor.SetAttr(s.Node, graph.IntsAttr("pads", slices.Concat(w.Begin, w.End)...))
	}
	if !ops.Has(s.Node, "kernel_shape") {
		s.Editor.SetAttr(s.Node, graph.IntsAttr("kernel_shape", w.Kernel...))
	}
	idle := map[string]bool{"auto_pad": true, "dilations": ops.Product(w.Dilations) == 1, "ceil_mode": !w.Ceil, "storage_order": !s.Wants(1)}
	for _, a := range slices.Clone(s.Node.Attrs()) {
		if idle[a.Name()] {
			s.Editor.RemoveAttr(s.Node, a.Name())
		}
	}
	return nil
}

func countAxesFromFront(s site) error {
	if !ops.Has(s.Node, "axis") && s.Int("axis") < 0 && s.Rank() > 0 {
		s.Editor.SetAttr(s.Node, graph.IntAttr("axis", s.Int("axis")))
	}
	if !ops.Has(s.Node, "axis") && !ops.Has(s.Node, "axes") {
		return nil
	}
	return opset.NegativeAxes(s.Site)
}

func stateShape(s site) error {
	dims, fixed := s.Sizes(s.Node.Output(0), 0)
	if !fixed {
		return ErrNotFixed
	}
	if s.Node.Is("Reshape") && s.In(1).Constant() != nil && s.Int("allowzero") == 0 {
		if target, _ := s.Editor.Facts.Ints(s.In(1)); slices.Equal(target, dims) {
			return nil
		}
	}
	return s.Replace(s.Reshape(s.In(0), dims...))
}

func copyRepeatedInput(s site) error {
	for i, v := range slices.Clone(s.Node.Inputs()) {
		if v != nil && slices.Contains(s.Node.Inputs()[:i], v) {
			s.Editor.SetInput(s.Node, i, s.Op("Identity", v))
		}
	}
	return nil
}
