package check_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A nodeMaker draws nodes that fit their operator's signature, so that the
// checks get as far as the shapes and values, which are arbitrary.
type nodeMaker struct{ *rand.Rand }

func (r nodeMaker) number() int64 {
	if r.IntN(12) == 0 {
		return []int64{math.MinInt64, math.MaxInt64, 1 << 32, -99}[r.IntN(4)]
	}
	return r.Int64N(6) - 2
}

func (r nodeMaker) numbers(count int) []int64 {
	list := make([]int64, count)
	for i := range list {
		list[i] = r.number()
	}
	return list
}

func (r nodeMaker) input(g *graph.Graph, name string, elem tensorvalue.Type) *graph.Value {
	sizes := make([]int64, []int{0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5}[r.IntN(11)])
	for i := range sizes {
		sizes[i] = []int64{0, 1, 1, 2, 2, 2, 3, 4}[r.IntN(8)]
	}
	if count, _ := tensorvalue.Count(sizes); r.IntN(2) == 0 {
		ints, _ := tensorvalue.New(sizes, r.numbers(int(count)))
		if value, err := ints.Convert(elem); err == nil {
			return g.AddInitializer(name, graph.NewTensor(value))
		}
	}
	t := graph.TensorType(elem, graph.Dims(sizes...)...)
	if len(sizes) > 0 && r.IntN(3) == 0 {
		t.Shape[r.IntN(len(sizes))] = graph.Named("n")
	} else if r.IntN(8) == 0 {
		t.Ranked, t.Shape = false, nil
	}
	return g.AddInput(name, t)
}

func (r nodeMaker) model(op *schema.Op) *graph.Model {
	m := graph.New("g", 21)
	m.SetOpset(op.Domain, op.Since)
	spec := graph.NodeSpec{Op: op.Name, Domain: op.Domain}
	for i := range op.MinInputs + r.IntN(min(op.MaxInputs, len(op.Inputs)+1)-min(op.MinInputs, len(op.Inputs))+1) {
		var v *graph.Value
		if p := op.Input(i); p != nil && p.Types.Tensor != 0 && (!p.Optional || r.IntN(4) > 0) {
			v = r.input(m.Graph(), fmt.Sprint("x", i), p.Types.Tensor.List()[0])
		}
		spec.Inputs = append(spec.Inputs, v)
	}
	for _, a := range op.Attributes {
		switch {
		case !a.Required && r.IntN(3) > 0:
		case a.Kind == graph.AttrInt:
			spec.Attrs = append(spec.Attrs, graph.IntAttr(a.Name, r.number()))
		case a.Kind == graph.AttrInts:
			spec.Attrs = append(spec.Attrs, graph.IntsAttr(a.Name, r.numbers(r.IntN(5))...))
		}
	}
	for i := range max(op.MinOutputs, 1+r.IntN(max(len(op.Outputs), 1))) {
		spec.Outputs = append(spec.Outputs, fmt.Sprint("y", i))
	}
	m.Graph().AddNode(spec)
	return m
}

func TestArbitraryNodesGiveFindingsNotPanics(t *testing.T) {
	r := nodeMaker{rand.New(rand.NewPCG(1, 2))}
	for op := range schema.All() {
		for range 20 {
			m := r.model(op)
			func() {
				finished := false
				defer func() {
					if !finished {
						t.Log(modeltest.Text(t, m))
					}
				}()
				for _, f := range findings(t, m, check.Options{}) {
					if f.Message == "" || f.Remedy == "" {
						t.Errorf("incomplete: %#v", f)
					}
				}
				finished = true
			}()
		}
	}
}
