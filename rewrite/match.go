package rewrite

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Match is one place where a pattern fits. It is valid only during the call that is given it.
type Match struct {
	editor *edit.Editor
	root   *graph.Node
	found  *edit.Match
	draft  *edit.Editor // of a replacement, once one is being built
}

// Root returns the last node of the match, whose result is replaced.
func (m *Match) Root() *graph.Node { return m.root }

// Value returns what a part of the rule's pattern matched, or nil if p is no such part.
func (m *Match) Value(p *Pattern) *graph.Value { return m.found.Value(p.inner()) }

// Node returns the node that an Op of the rule's pattern matched. Package attr reads its attributes.
func (m *Match) Node(p *Pattern) *graph.Node { return m.Value(p).Producer() }

// Type returns the inferred type and shape of any value, one of the replacement too.
func (m *Match) Type(v *graph.Value) graph.Type { return m.fact(v).Type() }

// SameShape reports whether two values have the same shape at every size of the dynamic dims.
func (m *Match) SameShape(a, b *graph.Value) bool { return m.fact(a).SameShape(m.fact(b)) }

// Constant returns a copy of the elements of a value that never varies, or nil.
func (m *Match) Constant(v *graph.Value) *tensorvalue.Value { return copyOfValue(m.fact(v)) }

func copyOfValue(f *shape.Fact) *tensorvalue.Value {
	if value := f.Value(); value != nil {
		return value.Clone()
	}
	return nil
}

func (m *Match) fact(v *graph.Value) *shape.Fact {
	switch {
	case v == nil:
	case v.Graph().Model() == m.editor.Model:
		return m.editor.Facts.Of(v)
	case m.draft != nil && v.Graph().Model() == m.draft.Model:
		return m.draft.Facts.Of(v)
	}
	return shape.Unknown
}
