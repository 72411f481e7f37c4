package cure

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Lengths bounds the sizes that depend on the data.
type Lengths struct {
	e       *edit.Editor
	sources map[string]place
	bounds  map[string]sym.Expr // unknown for a symbol that has none
}

// A place is an axis of a value.
type place struct {
	v    *graph.Value
	axis int
}

// NewLengths is for a model that does not change while it is in use, and to which the caps have been applied.
func NewLengths(e *edit.Editor, caps map[string]int64) *Lengths {
	l := &Lengths{e: e, sources: map[string]place{}, bounds: map[string]sym.Expr{}}
	l.findSources(e.Model.Graph())
	for value, most := range caps {
		if name, plain := varyingDim(e, e.Model.Graph().Value(value)).Name(); plain {
			l.bounds[name] = sym.Int(most)
		}
	}
	return l
}

// findSources notes where each symbol first stands.
func (l *Lengths) findSources(g *graph.Graph) {
	for n := range g.Nodes() {
		for _, inner := range n.Subgraphs() {
			l.findSources(inner)
		}
		for _, v := range n.Outputs() {
			for axis, d := range l.e.Dims(v) {
				if name, plain := d.Name(); plain && l.sources[name].v == nil && !l.e.Facts.Resolved(d) {
					l.sources[name] = place{v, axis}
				}
			}
		}
	}
}

// Most returns a size that d is proved never to pass.
func (l *Lengths) Most(d sym.Expr) (int64, bool) {
	most, bounded := l.AtBounds(d)
	if !bounded || d.IsInt() {
		return most, bounded
	}
	held := d.Substitute(func(name string) (sym.Expr, bool) {
		return sym.Min(sym.Name(name), l.bound(name)), l.bound(name).Known()
	})
	return most, sym.LessEqual(d, sym.Int(most)) || sym.LessEqual(held, sym.Int(most))
}

// AtBounds returns the value of d where each length is as great as it can be, unless d then has no limit.
func (l *Lengths) AtBounds(d sym.Expr) (int64, bool) {
	const vast = 1 << 24
	at := func(open int64) (int64, bool) {
		sizes := map[string]int64{}
		for _, name := range d.Names() {
			sizes[name] = open
			if bound, known := l.bound(name).Int(); known {
				sizes[name] = bound
			}
		}
		return d.Eval(sizes)
	}
	first, known := at(vast)
	second, _ := at(2 * vast)
	return first, known && first == second
}

func (l *Lengths) bound(name string) sym.Expr {
	bound, done := l.bounds[name]
	if source := l.sources[name]; !done && source.v != nil {
		l.bounds[name] = sym.Expr{}
		if most, known := l.Most(l.limit(source)); known {
			bound = sym.Int(most)
		}
		l.bounds[name] = bound
	}
	return bound
}

// limit returns what the operator that makes a length lets it be at most.
func (l *Lengths) limit(at place) sym.Expr {
	n := at.v.Producer()
	x := l.e.Facts.Of(n.Input(0))
	switch {
	case n.Is("NonZero"), n.Is("Compress", "Unique") && !ops.Has(n, "axis"):
		return x.Count()
	case n.Is("Slice", "Compress"):
		return x.Dim(at.axis)
	case n.Is("TopK"):
		return lesser(x.Dim(at.axis), l.greatest(n.Input(1)))
	case n.Is("NonMaxSuppression"):
		scores := l.e.Facts.Of(n.Input(1))
		return sym.Product(scores.Dim(0), scores.Dim(1), lesser(scores.Dim(2), l.greatest(n.Input(2))))
	case n.Is("Range") && slices.Equal(knownNumbers(l.e, n.Input(0)), []float64{0}) && slices.Equal(knownNumbers(l.e, n.Input(2)), []float64{1}):
		return l.greatest(n.Input(1))
	case n.Is("If"):
		most := sym.Int(0)
		for _, branch := range n.Subgraphs() {
			if outputs := branch.Outputs(); at.v.Index() < len(outputs) {
				most = sym.Max(most, l.e.Facts.Of(outputs[at.v.Index()]).Dim(at.axis))
			}
		}
		return most
	}
	return sym.Expr{}
}

// greatest bounds the elements of a value that gives a length.
func (l *Lengths) greatest(v *graph.Value) sym.Expr {
	if high := newRanges(l.e).of(v).high; v != nil && high <= math.MaxInt32 {
		return sym.Int(int64(max(math.Ceil(high), 0)))
	}
	return sym.Expr{}
}

// lesser is the minimum of two limits, either of which may be unknown.
func lesser(a, b sym.Expr) sym.Expr {
	if !a.Known() {
		return b
	} else if !b.Known() {
		return a
	}
	return sym.Min(a, b)
}
