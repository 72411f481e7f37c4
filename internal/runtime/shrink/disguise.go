package shrink

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	// maxSetting is the size up to which a constant is taken for a setting of its operator, and kept.
	maxSetting = 16
	// maxSingly bounds the weights that are tried one by one, if the fault needs some of them.
	maxSingly = 8
)

// disguise replaces the inputs and the weights by random numbers, as far as the fault stays.
func (s *search) disguise(ctx context.Context) (err error) {
	if s.best.MadeUpInputs, err = s.try(ctx, s.best.withMadeUpInputs(), nil); err != nil {
		return err
	}
	standIns := map[*graph.Tensor]*graph.Tensor{}
	var weights []*graph.Tensor
	for g := range s.best.Model.Graphs() {
		for v := range g.Values() {
			if t := query.Stored(v); t != nil && standIns[t] == nil && isWeight(v, t) {
				if standIns[t] = lookalike(t, uint64(len(weights))); standIns[t] != nil {
					weights = append(weights, t)
				}
			}
		}
	}
	if done, err := s.replace(ctx, weights, standIns); done || err != nil || len(weights) == 1 {
		return err
	}
	for i := range min(len(weights), maxSingly) {
		if _, err := s.replace(ctx, weights[i:i+1], standIns); err != nil {
			return err
		}
	}
	return nil
}

func (c *Case) withMadeUpInputs() *Case {
	shapes := map[string][]int64{}
	for name, value := range c.Inputs {
		shapes[name] = value.Shape()
	}
	inputs, err := sample.Fill(c.Model, sample.Options{Shapes: shapes})
	if err != nil || len(c.Inputs) == 0 {
		return nil
	}
	return &Case{c.Model, inputs}
}

func (s *search) replace(ctx context.Context, weights []*graph.Tensor, standIns map[*graph.Tensor]*graph.Tensor) (bool, error) {
	if len(weights) == 0 {
		return true, nil
	}
	m, placed := s.best.Model.Clone(), map[*graph.Tensor]bool{}
	for g := range m.Graphs() {
		for _, v := range slices.Collect(g.Values()) {
			t := query.Stored(v)
			if !slices.Contains(weights, t) {
				continue
			}
			if n := v.Producer(); n == nil {
				v.SetInitializer(standIns[t])
			} else {
				n.SetAttr(graph.TensorAttr("value", standIns[t]))
			}
			placed[standIns[t]] = true
		}
	}
	shows, err := s.try(ctx, &Case{m, s.best.Inputs}, nil)
	if shows {
		for t := range s.best.MadeUp {
			placed[t] = true
		}
		s.best.MadeUp = placed
	}
	return shows, err
}

// isWeight is false for wide integers that nothing dequantizes, which are indices and sizes.
func isWeight(v *graph.Value, t *graph.Tensor) bool {
	dequantized := slices.ContainsFunc(v.Uses(), func(u graph.Use) bool { return ops.IsQuantizer(u.Node) })
	stored := v.Producer() == nil || v.Producer().Attr("value") != nil
	return stored && t.Len() > maxSetting && (t.Type().IsFloat() || t.Type().IsInteger() && (t.Type().Bits() <= 16 || dequantized))
}

// lookalike returns random numbers with the range, mean and spread of t, so that what is computed
// from them keeps its size. It returns nil if t holds one number only, or some that are not finite.
func lookalike(t *graph.Tensor, seed uint64) *graph.Tensor {
	low, high, sum, squares := math.Inf(1), math.Inf(-1), 0.0, 0.0
	err := tensors.InPieces(t, t.Type(), func(numbers []float64) {
		for _, x := range numbers {
			low, high, sum, squares = min(low, x), max(high, x), sum+x, squares+x*x
		}
	})
	if err != nil || low == high || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return nil
	}
	mean := sum / float64(t.Len())
	spread := math.Sqrt(max(squares/float64(t.Len())-mean*mean, 0))
	return graph.DeferredTensor(t.Type(), t.Shape(), func() (*tensorvalue.Value, error) {
		random, numbers := rand.New(rand.NewPCG(seed, 0)), make([]float32, t.Len())
		for i := range numbers {
			x := min(max(mean+spread*random.NormFloat64(), low), high)
			if t.Type().IsInteger() {
				x = math.Round(x)
			}
			numbers[i] = float32(x)
		}
		return tensors.New(t.Type(), t.Shape(), numbers)
	})
}

// EachConstant visits every tensor that the model stores, with the name of its value or node.
func (c *Case) EachConstant(visit func(name string, t *graph.Tensor)) {
	for g := range c.Model.Graphs() {
		for v := range g.Values() {
			if t := query.Stored(v); t != nil {
				visit(v.Name(), t)
			}
		}
		for n := range g.Nodes() {
			for _, a := range n.Attrs() {
				for _, t := range query.Tensors(a) {
					if !n.Is("Constant") {
						visit(cmp.Or(n.Name(), n.Op())+"."+a.Name(), t)
					}
				}
			}
		}
	}
}
