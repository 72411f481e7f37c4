package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Equal reports whether both facts say the same.
func (f *Fact) Equal(g *Fact) bool {
	return f == g || (f.Kind == g.Kind && f.Elem == g.Elem && f.Ranked == g.Ranked && slices.Equal(f.Dims, g.Dims) &&
		f.sameValue(g) && bothOr(f.Contents, g.Contents, equalContents))
}

func (f *Fact) sameValue(g *Fact) bool {
	return slices.Equal(f.Elements, g.Elements) && f.signed == g.signed && f.sameData(g) &&
		bothOr(f.hint, g.hint, (*hint).equal) &&
		bothOr(f.fractions, g.fractions, func(a, b *numbers) bool {
			return a.denominator == b.denominator && slices.Equal(a.values, b.values)
		})
}

// bothOr reports whether a and b are the same pointer, or point to equal things.
func bothOr[T any](a, b *T, equal func(a, b *T) bool) bool {
	return a == b || (a != nil && b != nil && equal(a, b))
}

func (f *Fact) sameData(g *Fact) bool {
	return bothOr(f.data, g.data, func(d, e *data) bool {
		if d.tensor != nil && d.tensor == e.tensor {
			return true
		}
		if _, small := f.smallCount(MaxElements); !small && (d.tensor != nil || e.tensor != nil) {
			return false // not worth a read
		}
		a, b := f.Value(), g.Value()
		return a != nil && b != nil && a.Equal(b)
	})
}

func equalContents(c, d *Contents) bool {
	return c.Length == d.Length && c.Item.Equal(d.Item) && slices.EqualFunc(c.Items, d.Items, (*Fact).Equal)
}

// WithoutValue returns the type and shape of f, and nothing of its elements.
func (f *Fact) WithoutValue() *Fact {
	if f.Elements == nil && f.fractions == nil && f.data == nil && f.hint == nil {
		return f
	}
	return &Fact{Kind: f.Kind, Elem: f.Elem, Ranked: f.Ranked, Dims: f.Dims}
}

// WithoutShape returns the type of f.
func (f *Fact) WithoutShape() *Fact {
	g := &Fact{Kind: f.Kind, Elem: f.Elem}
	if f.Contents != nil {
		g.Contents = &Contents{Item: f.Item.WithoutShape()}
	}
	return g
}

// Join returns what holds for a value of which either a or b holds.
func Join(a, b *Fact) *Fact {
	if a.Equal(b) {
		return a
	}
	f := &Fact{Kind: max(a.Kind, b.Kind), Elem: firstElem(a.Elem, b.Elem)}
	if a.Kind != b.Kind && min(a.Kind, b.Kind) != graph.UnknownKind {
		return Unknown
	}
	if a.Ranked && a.Rank() == b.Rank() {
		f.Ranked, f.Dims = true, shared(a.Dims, b.Dims)
		if a.SameShape(b) && a.Elements != nil && b.Elements != nil {
			f.Elements, f.signed = shared(a.Elements, b.Elements), a.signed || b.signed
		}
	}
	switch {
	case a.Contents != nil && b.Contents != nil:
		f.Contents = joinContents(a.Contents, b.Contents)
	case a.Contents != nil:
		f.Contents = a.WithoutShape().Contents
	case b.Contents != nil:
		f.Contents = b.WithoutShape().Contents
	}
	return f
}

func shared(a, b []sym.Expr) []sym.Expr {
	out := make([]sym.Expr, len(a))
	for i := range a {
		if a[i] == b[i] {
			out[i] = a[i]
		}
	}
	return out
}

func joinContents(a, b *Contents) *Contents {
	switch {
	case a.Length == b.Length:
		return &Contents{Item: Join(a.Item, b.Item), Length: a.Length}
	case a.Length.Is(0):
		return &Contents{Item: b.Item}
	case b.Length.Is(0):
		return &Contents{Item: a.Item}
	}
	return &Contents{Item: Join(a.Item, b.Item)}
}

func firstElem(a, b tensorvalue.Type) tensorvalue.Type {
	if a != tensorvalue.Undefined {
		return a
	}
	return b
}

func firstKnown(a, b sym.Expr) sym.Expr {
	if a.Known() {
		return a
	}
	return b
}

// Fill completes f, which is not shared yet, with what only other says.
func (f *Fact) Fill(other *Fact) {
	if f.FillType(other); f.Kind != other.Kind || !other.Ranked {
		return
	}
	if !f.Ranked {
		f.Ranked, f.Dims = true, other.Dims
	} else if len(f.Dims) == len(other.Dims) && slices.Contains(f.Dims, sym.Expr{}) {
		f.Dims = slices.Clone(f.Dims)
		for i, d := range f.Dims {
			f.Dims[i] = firstKnown(d, other.Dims[i])
		}
	}
}

// FillType is Fill for all but the shape.
func (f *Fact) FillType(other *Fact) {
	if f.Kind == graph.UnknownKind {
		f.Kind = other.Kind
	}
	if f.Kind != other.Kind {
		return
	}
	f.Elem = firstElem(f.Elem, other.Elem)
	if f.Contents == nil || (other.Contents != nil && f.Item.Kind == graph.UnknownKind) {
		f.Contents = other.Contents
	}
}

// ConflictsInType reports whether f and g cannot describe one value, shapes aside.
func (f *Fact) ConflictsInType(g *Fact) bool {
	switch {
	case f.Kind == graph.UnknownKind || g.Kind == graph.UnknownKind:
		return false
	case f.isTensor() != g.isTensor() || (!f.isTensor() && f.Kind != g.Kind):
		return true
	case f.Elem != g.Elem && f.Elem != tensorvalue.Undefined && g.Elem != tensorvalue.Undefined:
		return true
	}
	return f.Contents != nil && g.Contents != nil && f.Item.ConflictsInType(g.Item)
}

func (f *Fact) isTensor() bool { return f.Kind == graph.TensorKind || f.Kind == graph.SparseTensorKind }

// ConflictsInShape reports whether f and g differ in rank or in a fixed dim.
func (f *Fact) ConflictsInShape(g *Fact) bool {
	return f.Ranked && g.Ranked && !slices.EqualFunc(f.Dims, g.Dims, func(a, b sym.Expr) bool {
		return a == b || !a.IsInt() || !b.IsInt()
	})
}
