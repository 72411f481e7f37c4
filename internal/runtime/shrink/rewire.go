package shrink

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/transform"
)

// unwrap brings the nodes of functions, or else of the branches that are taken, into the main
// graph. It returns a cutter for them, or nil if there are none or the fault goes away.
func (s *search) unwrap(ctx context.Context) (*cutter, error) {
	var open *Case
	branching := query.Nodes(s.best.Model, func(n *graph.Node) bool { return n.Is("If") && n.Graph() == s.best.Model.Graph() })
	if len(s.best.Model.Functions()) > 0 {
		open = s.best.edited(func(m *graph.Model) error {
			_, err := transform.InlineFunctions(m)
			return err
		})
		if open != nil && len(open.Model.Functions()) == len(s.best.Model.Functions()) {
			open = nil
		}
	} else if len(branching) > 0 {
		var err error
		if open, err = s.takeBranches(ctx, branching); err != nil {
			return nil, err
		}
	}
	if shows, err := s.try(ctx, open, nil); !shows || err != nil {
		return nil, err
	}
	return newCutter(open, s.judge)
}

// takeBranches returns the best case with each If replaced by the branch that it takes, or nil.
func (s *search) takeBranches(ctx context.Context, branching []*graph.Node) (*Case, error) {
	var names []string
	for _, n := range branching {
		names = append(names, n.Input(0).Name())
	}
	conditions, err := s.judge.Values(ctx, s.best.Case, names)
	if err != nil {
		return nil, err
	}
	open := s.best.edited(func(m *graph.Model) error {
		for _, n := range branching {
			if condition := conditions[n.Input(0).Name()]; condition != nil {
				m.NodeByID(n.ID()).SetInput(0, m.Graph().AddConstant(m.FreshName("condition"), condition))
			}
		}
		var others []string
		for _, rule := range transform.SimplifyRules() {
			if rule.Name != "inline-if" {
				others = append(others, rule.Name)
			}
		}
		_, err := transform.Simplify(m, transform.SimplifyOptions{Skip: others})
		return err
	})
	if open == nil || open.Nodes() >= s.best.Nodes() {
		return nil, nil
	}
	return open, nil
}

// rewire drops what no cut can: nodes in the middle of a chain, and optional inputs.
func (s *search) rewire(ctx context.Context) error {
	for _, n := range slices.Backward(slices.Collect(s.best.Model.Graph().Nodes())) {
		for i := range slices.Backward(n.Inputs()) {
			for _, change := range []func(*graph.Node, int) func(*graph.Node){bypass, omit} {
				apply := change(s.best.Model.NodeByID(n.ID()), i)
				if apply == nil {
					continue
				}
				changed := s.best.edited(func(m *graph.Model) error {
					apply(m.NodeByID(n.ID()))
					return nil
				})
				if _, err := s.try(ctx, changed, nil); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// bypass returns the change that puts input i in the place of a node's result, or nil if their types differ.
func bypass(n *graph.Node, i int) func(*graph.Node) {
	if n == nil || n.Removed() || n.Input(i) == nil || n.Input(i).Constant() != nil || len(n.Outputs()) != 1 || n.Output(0).IsOutput() {
		return nil
	}
	table, _ := facts.Infer(n.Graph().Model(), facts.Options{}) // only options can be wrong
	if t := table.TypeOf(n.Input(i)); !t.Ranked || !t.Equal(table.TypeOf(n.Output(0))) {
		return nil
	}
	return func(n *graph.Node) { n.Output(0).ReplaceUses(n.Input(i)) }
}

// omit returns the change that leaves out an optional input, or nil if that would save no node.
func omit(n *graph.Node, i int) func(*graph.Node) {
	if n == nil || n.Removed() || n.Input(i).Producer() == nil || ops.IsQuantizer(n) {
		return nil
	}
	if op := schema.Of(n); op == nil || op.Input(i) == nil || !op.Input(i).Optional {
		return nil
	}
	return func(n *graph.Node) {
		inputs := slices.Clone(n.Inputs())
		for inputs[i] = nil; len(inputs) > 0 && inputs[len(inputs)-1] == nil; {
			inputs = inputs[:len(inputs)-1]
		}
		n.SetInputs(inputs...)
	}
}
