package rewrite

import (
	"cmp"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// A staging holds a replacement as a small model of its own, the match's draft.
type staging struct {
	*Match
	standIns  map[*graph.Value]*graph.Value // the draft's inputs, by the values that they stand for
	originals map[*graph.Value]*graph.Value // and the reverse
	results   map[int]*graph.Value          // by output of the root
}

func newRewriter(m *Match) *Rewriter {
	g := m.root.Graph()
	draft := graph.New("replacement", g.Opset(""))
	draft.SetIRVersion(max(4, m.editor.Model.IRVersion()))
	for _, opset := range m.editor.Model.Opsets() {
		draft.SetOpset(opset.Domain, g.Opset(opset.Domain))
	}
	for op, f := range g.Model().TypeFuncs() {
		draft.SetTypeFunc(op, f)
	}
	b := newBuilder(draft.Graph(), facts.Options{Proven: true})
	m.draft, b.shared.staged = b.shared.editor, &staging{
		Match: m, standIns: map[*graph.Value]*graph.Value{}, originals: map[*graph.Value]*graph.Value{}, results: map[int]*graph.Value{},
	}
	return &Rewriter{m, b}
}

// stage builds and checks a replacement, and only then puts it in.
func (r *Rewriter) stage(replace func(*Rewriter) *graph.Value) error {
	s := r.builder.shared.staged
	r.SetOutput(0, replace(r))
	if err := cmp.Or(r.builder.Err(), s.checkNodes(), s.checkResults()); err != nil {
		return err
	}
	s.commit()
	return nil
}

// bring returns the draft's stand-in for a value from outside it.
func (s *staging) bring(v *graph.Value) *graph.Value {
	if own := s.standIns[v]; own != nil {
		return own
	}
	g, f := s.draft.Model.Graph(), s.fact(v)
	name := s.draft.Model.FreshName(v.Name())
	var own *graph.Value
	if t := f.Source(); t != nil {
		own = g.AddInitializer(name, t)
	} else {
		own = g.AddInput(name, f.Type())
		s.draft.Facts.Set(own, f)
	}
	s.standIns[v], s.originals[own] = own, v
	return own
}

func (s *staging) checkNodes() error {
	for n := range s.draft.Model.Graph().Nodes() {
		if n.Domain() == "" && schema.Of(n) == nil {
			return fmt.Errorf("the replacement needs %s, which opset %d does not have", n.Op(), n.Opset())
		}
	}
	if f, found := firstNodeError(s.draft.Model); found {
		return fmt.Errorf("the replacement's %s is not valid: %s", f.Node.Op(), f.Message)
	}
	return nil
}

func (s *staging) checkResults() error {
	for i, old := range s.root.Outputs() {
		switch v := s.results[i]; {
		case !old.IsUsed():
		case v == nil:
			return fmt.Errorf("the replacement gives no value for output %d", i)
		case s.conflict(s.fact(old), s.fact(v)):
			return fmt.Errorf("the replacement gives %s in place of %s", s.fact(v), s.fact(old))
		}
	}
	return nil
}

// conflict reports whether two facts differ in what both know.
func (s *staging) conflict(a, b *shape.Fact) bool {
	if a.ConflictsInType(b) || a.Ranked && b.Ranked && a.Rank() != b.Rank() {
		return true
	}
	resolved := s.editor.Facts.Resolved
	for i, x := range a.Dims {
		if y := b.Dim(i); sym.Differ(x, y) || x != y && resolved(x) && resolved(y) {
			return true
		}
	}
	return false
}

// commit copies the draft into the model.
func (s *staging) commit() {
	e, b := s.editor, s.editor.At(s.root)
	actual := func(v *graph.Value) *graph.Value {
		if v != nil && s.originals[v] == nil {
			s.originals[v] = b.Tensor(v.Initializer())
		}
		return s.originals[v]
	}
	for n := range s.draft.Model.Graph().Nodes() {
		inputs := make([]*graph.Value, len(n.Inputs()))
		for i, v := range n.Inputs() {
			inputs[i] = actual(v)
		}
		for i, v := range b.With(n.Attrs()...).Multi(query.OpName(n), len(n.Outputs()), inputs...) {
			s.originals[n.Output(i)] = v
		}
	}
	for i, old := range s.root.Outputs() {
		if !old.IsUsed() {
			continue
		}
		v := actual(s.results[i])
		// Nothing can infer the result of a converter's own operator, but it is that of the match.
		if n := s.results[i].Producer(); n != nil && schema.Of(n) == nil {
			v.SetType(s.fact(old).Type())
			e.Touch(v.Producer())
		}
		e.Replace(old, v)
	}
}
