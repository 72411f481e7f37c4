package edit

import (
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Match is one place where a pattern fits.
type Match struct {
	editor *Editor
	root   *graph.Node
	bound  []binding

	// Of all the ways to match, the one that got furthest gives the reason.
	progress int
	reason   func() error
}

type binding struct {
	pattern *Pattern
	value   *graph.Value
}

// Match returns how the pattern p, which is an Op, fits v; or nil.
func (e *Editor) Match(p *Pattern, v *graph.Value) (found *Match) {
	if p.names(v) {
		_ = e.Search(p, v.Producer(), func(m *Match) error { found = m; return nil }) // nobody asks why not
	}
	return found
}

// Search offers accept each way in which p fits at root, a node of its operator, until it returns nil.
// If it never does, the error tells what stopped the way that got furthest.
func (e *Editor) Search(p *Pattern, root *graph.Node, accept func(*Match) error) error {
	m := &Match{editor: e, root: root}
	found := m.operands(p, root, func() bool {
		err := m.checkReaders()
		if err == nil {
			err = accept(m)
		}
		return err == nil || m.fail(complete, func() error { return err })
	})
	if !found {
		return m.reason()
	}
	return nil
}

// Value returns what a part of the pattern matched, or nil if p is no such part.
func (m *Match) Value(p *Pattern) *graph.Value {
	v, _ := m.lookup(p)
	return v
}

func (m *Match) lookup(p *Pattern) (*graph.Value, bool) {
	for _, b := range m.bound {
		if b.pattern == p {
			return b.value, true
		}
	}
	return nil, false
}

// complete is the progress of a match that the whole pattern fits.
const complete = math.MaxInt

// fail notes a reason, which is put in words only if it is the one reported, and returns false.
func (m *Match) fail(progress int, reason func() error) bool {
	if m.reason == nil || progress > m.progress {
		m.progress, m.reason = progress, reason
	}
	return false
}

// operands matches p's operands with n's inputs. Like input, it backtracks
// until rest, which matches the remainder of the pattern, accepts.
func (m *Match) operands(p *Pattern, n *graph.Node, rest func() bool) bool {
	if n == m.root {
		m.bound = append(m.bound, binding{p, n.Output(0)})
	}
	if len(p.operands) == 0 {
		return rest()
	}
	if slices.ContainsFunc(n.Inputs()[min(len(p.operands), len(n.Inputs())):], (*graph.Value).IsDefined) {
		return m.fail(len(m.bound), func() error { return fmt.Errorf("%s has more than %d inputs", p.op, len(p.operands)) })
	}
	swaps := len(p.operands) == 2 && ops.IsCommutative(n) && n.Input(0) != n.Input(1)
	return m.inputs(p, n, 0, 0, rest) || swaps && m.inputs(p, n, 0, 1, rest)
}

// inputs matches p's operands from i on; a swap of 1 exchanges the first two inputs.
func (m *Match) inputs(p *Pattern, n *graph.Node, i, swap int, rest func() bool) bool {
	if i == len(p.operands) {
		return rest()
	}
	return m.input(p.operands[i], n, i^swap, func() bool { return m.inputs(p, n, i+1, swap, rest) })
}

func (m *Match) input(p *Pattern, n *graph.Node, i int, rest func() bool) bool {
	v, before := n.Input(i), len(m.bound)
	earlier, repeated := m.lookup(p)
	if repeated = repeated && p.kind != scalarKind; repeated && earlier == v {
		return rest()
	}
	if repeated || !m.fits(p, v) {
		return m.fail(before, func() error {
			if repeated {
				return fmt.Errorf("input %d of %s is %q, not %q again", i, n.Op(), v.Name(), earlier.Name())
			}
			return fmt.Errorf("input %d of %s %s", i, n.Op(), misfit(p, v))
		})
	}
	m.bound = append(m.bound, binding{p, v})
	if p.kind == opKind && m.operands(p, v.Producer(), rest) || p.kind != opKind && rest() {
		return true
	}
	m.bound = m.bound[:before]
	return false
}

func (m *Match) fits(p *Pattern, v *graph.Value) bool {
	f := m.editor.Facts.Of(v)
	switch p.kind {
	case optionalKind:
		return true
	case constKind:
		return f.IsConstant() && (f.Source() == nil || f.Source().Check() == nil)
	case scalarKind:
		return f.Count().Is(1) && equals(f.Value(), p.number)
	case opKind:
		return p.names(v)
	default:
		return v != nil
	}
}

// names reports whether v is the first output of one of p's operators.
func (p *Pattern) names(v *graph.Value) bool {
	return v.Producer() != nil && v.Index() == 0 && slices.Contains(p.ops, query.OpName(v.Producer()))
}

func equals(value *tensorvalue.Value, number float64) bool {
	if value == nil {
		return false
	}
	if value.Type().IsFloat() {
		rounded, err := tensorvalue.Scalar(number).Convert(value.Type())
		return err == nil && rounded.At(0) == value.At(0)
	}
	list, err := value.Float64s()
	return err == nil && list[0] == number
}

func misfit(p *Pattern, v *graph.Value) string {
	switch {
	case v == nil:
		return "is omitted"
	case p.kind == constKind:
		return "is not a constant that can be read"
	case p.kind == scalarKind:
		return fmt.Sprintf("is not the constant %v", p.number)
	case v.Producer() != nil && query.OpName(v.Producer()) != p.op:
		return fmt.Sprintf("comes from %s, not %s", v.Producer().Op(), p.op)
	}
	return "is not the first output of " + p.op
}

// checkReaders declines a match whose inner nodes would have to stay.
func (m *Match) checkReaders() error {
	outside := func(use graph.Use) bool {
		return !slices.ContainsFunc(m.bound, func(b binding) bool { return b.pattern.kind == opKind && b.value == use.Node.Output(0) })
	}
	for _, b := range m.bound[1:] {
		if b.pattern.kind != opKind || b.pattern.shared {
			continue
		}
		for _, v := range b.value.Producer().Outputs() {
			if v.IsOutput() || slices.ContainsFunc(v.Uses(), outside) {
				return fmt.Errorf("the result %q of %s is also needed outside the match", v.Name(), b.pattern.op)
			}
		}
	}
	return nil
}
