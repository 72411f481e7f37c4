package decoder

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// A source is an export, or one branch of a merged one.
type source struct {
	model    *graph.Model
	switches live.Tensors // the inputs that choose the branch
}

// branchesOf splits a merged export into the branch that reads the caches, and that for the first step.
// Any other model is its own first result.
func branchesOf(m *graph.Model) (stepping, first source) {
	for _, v := range query.RequiredInputs(m) {
		if t := v.Type(); t.Elem != tensorvalue.Bool || len(v.Uses()) != 1 || !v.Uses()[0].Node.Is("If") {
			continue
		}
		branch := func(taken bool) source {
			value, _ := tensorvalue.New(slices.Repeat([]int64{1}, len(v.Type().Shape)), []bool{taken}) // one element
			return source{m, live.Tensors{v.Name(): value}}
		}
		n := v.Uses()[0].Node
		withPast := inputsRead(ops.Branch(n, true)) >= inputsRead(ops.Branch(n, false))
		return branch(withPast), branch(!withPast)
	}
	return source{model: m}, source{}
}

// inputsRead counts the model's inputs that a branch reads.
func inputsRead(branch *graph.Graph) int {
	if branch == nil {
		return 0
	}
	read := map[*graph.Value]bool{}
	for n := range branch.AllNodes() {
		for _, v := range n.Inputs() {
			if v != nil && v.IsInput() && v.Graph().Owner() == nil {
				read[v] = true
			}
		}
	}
	return len(read)
}

// alone returns a copy with only what runs, in an opset that the rewrites can use.
func (s source) alone() (*graph.Model, error) {
	m := s.model.Clone()
	for name, value := range s.switches {
		if err := transform.SetInput(m, name, value); err != nil {
			return nil, err
		}
	}
	if _, err := fixedcache.Flatten(m); err != nil {
		return nil, err
	}
	if m.Opset("") < fixedcache.LeastOpset {
		if _, err := transform.ConvertOpset(m, fixedcache.LeastOpset, transform.OpsetOptions{}); err != nil {
			return nil, fmt.Errorf("it needs opset %d: %w", fixedcache.LeastOpset, err)
		}
	}
	return m, nil
}
