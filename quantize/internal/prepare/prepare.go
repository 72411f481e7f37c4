// Package prepare turns a plain export into the float model that is quantized: fitted to the target, with its
// norms fused, its masks soft, and its products in the forms that integer kernels have.
package prepare

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// opset is the first in which ONNX's QuantizeLinear has 16 and 4 bits.
const opset = 21

// Fitted returns an editor of a copy of m that computes the same, in float32 and at the given sizes.
func Fitted(ctx context.Context, m *graph.Model, target epcompat.Target, rewrites []profile.Rewrite, sizes transform.ShapeOptions) (*edit.Editor, error) {
	m, err := plain(m, sizes)
	if err != nil {
		return nil, err
	}
	// Once so that fit does not cure these operators in another way, and again for those that it adds.
	if _, err := rewritten(m, rewrites); err != nil {
		return nil, err
	}
	fitted, err := fit.Run(ctx, m, withFloats(target), fit.Options{Allow: []fit.Kind{fit.Approximate}})
	if err != nil {
		return nil, err
	}
	e, err := rewritten(fitted.Model, rewrites)
	if err != nil {
		return nil, err
	}
	if err := run(e, fuseLogSoftmax); err != nil {
		return nil, err
	}
	return e, plainProducts(e)
}

// fuseLogSoftmax keeps small probabilities, which a grid rounds to 0 before their logarithm is taken.
var fuseLogSoftmax = &edit.Rule{Name: "fuse-log-softmax", Ops: []string{"Log"}, Rewrite: func(s edit.Site) error {
	softmax := edit.Producer(s.In(0), "Softmax")
	if softmax == nil {
		return nil
	}
	return s.Replace(s.With(softmax.Attrs()...).Op("LogSoftmax", softmax.Input(0)))
}}

func plain(m *graph.Model, sizes transform.ShapeOptions) (*graph.Model, error) {
	m = m.Clone()
	cure.ImportStandard(m)
	if _, err := transform.InlineFunctions(m); err != nil {
		return nil, err
	}
	if hasHalves(m) {
		if _, err := transform.ConvertPrecision(m, tensorvalue.Float32, transform.PrecisionOptions{}); err != nil {
			return nil, err
		}
	}
	if m.Opset("") < opset {
		if _, err := transform.ConvertOpset(m, opset, transform.OpsetOptions{}); err != nil {
			return nil, fmt.Errorf("quantizing needs opset %d: %w", opset, err)
		}
	}
	m.SetIRVersion(max(m.IRVersion(), graph.MinIRVersion(opset)))
	_, err := transform.Simplify(m, transform.SimplifyOptions{Dims: sizes.Dims, Shapes: sizes.Shapes, Freeze: true})
	return m, err
}

func hasHalves(m *graph.Model) bool {
	for v := range m.Graph().Values() {
		elem := v.Type().Elem
		if t := v.Constant(); t != nil {
			elem = t.Type()
		}
		if elem.IsFloat() && elem.Bits() == 16 && (v.IsInput() || v.Constant() != nil) {
			return true
		}
	}
	return false
}

// withFloats returns the provider's default chip. One without float16 refuses every float node, which hides all other causes.
func withFloats(target epcompat.Target) epcompat.Target {
	target.SoC, target.Options = "", maps.Clone(target.Options)
	delete(target.Options, "soc_model")
	delete(target.Options, "htp_arch")
	return target
}

func rewritten(m *graph.Model, rewrites []profile.Rewrite) (*edit.Editor, error) {
	e, err := edit.New(m, facts.Options{})
	if err != nil {
		return nil, err
	}
	for _, r := range rewrites {
		chosen := func(n *graph.Node) bool {
			return slices.Contains(r.Ops, query.OpName(n)) && e.Elem(n.Output(0)) == tensorvalue.Float32
		}
		if err := apply(e, r.Rule, chosen); err != nil {
			return nil, err
		}
	}
	_, err = cure.Fold.Apply(e, cure.Case{})
	return e, err
}

// apply runs a rule of fit at some nodes of the main graph.
func apply(e *edit.Editor, rule string, chosen func(*graph.Node) bool) error {
	cures := cure.All()
	i := slices.IndexFunc(cures, func(c *cure.Cure) bool { return c.Name == rule && c.Kind <= cure.Approximate })
	if i < 0 {
		return fmt.Errorf("the profile asks for the rewrite %q, which is no exact or approximate rule of `onnxtool fit --list`", rule)
	}
	nodes := slices.DeleteFunc(slices.Collect(e.Model.Graph().Nodes()), func(n *graph.Node) bool { return !chosen(n) })
	if len(nodes) == 0 {
		return nil
	}
	_, err := cures[i].Apply(e, cure.Case{Nodes: nodes})
	return err
}
