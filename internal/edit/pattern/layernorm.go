package pattern

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// A LayerNorm is wired as
//
//	d = X - Mean(X)
//	Shift(Scale(d / Sqrt(Epsilon(Variance(Pow(d))))))
//
// The difference may be computed twice, once for each reader. A Cast may follow
// it, precede the Pow, or follow the Div.
type LayerNorm struct {
	X              *graph.Value
	Mean, Variance *graph.Node   // ReduceMean
	Subs           []*graph.Node // one or two
	Casts          []*graph.Node // up to three
	Pow, Sqrt, Div *graph.Node
	Epsilon        *graph.Node // Add
	// Scale (Mul) is nil if none follows. Shift (Add) is nil if none follows Scale.
	Scale, Shift *graph.Node
	// Normalized is the result before Scale and Shift.
	Normalized *graph.Value
}

// MatchLayerNorm matches from the first ReduceMean.
func MatchLayerNorm(mean *graph.Node) (LayerNorm, bool) {
	if !mean.Is("ReduceMean") {
		return LayerNorm{}, false
	}
	l := LayerNorm{X: mean.Input(0), Mean: mean}
	readers := l.matchDifference()
	if len(readers) != 2 {
		return LayerNorm{}, false
	}
	if readers[0].Is("Div") {
		slices.Reverse(readers)
	}
	l.Pow, l.Div = readers[0], readers[1]
	if l.Pow.Is("Cast") {
		l.Casts = append(l.Casts, l.Pow)
		l.Pow = Next(l.Pow, "Pow")
	}
	l.Variance = Next(l.Pow, "ReduceMean")
	l.Epsilon = Next(l.Variance, "Add")
	l.Sqrt = Next(l.Epsilon, "Sqrt")
	if !l.Pow.Is("Pow") || !l.Div.Is("Div") || Next(l.Sqrt, "Div") != l.Div {
		return LayerNorm{}, false
	}
	last := l.Div
	if cast := Next(last, "Cast"); Next(cast, "Mul") != nil {
		l.Casts, last = append(l.Casts, cast), cast
	}
	l.Normalized = last.Output(0)
	l.Scale = Next(last, "Mul")
	l.Shift = Next(l.Scale, "Add")
	return l, true
}

// matchDifference returns the nodes that read X minus its mean.
func (l *LayerNorm) matchDifference() []*graph.Node {
	mean := l.Mean.Output(0)
	if !Private(mean, 1) && !Private(mean, 2) {
		return nil
	}
	var readers []*graph.Node
	for _, use := range mean.Uses() {
		sub := use.Node
		if !sub.Is("Sub") || Other(sub, mean) != l.X {
			return nil
		}
		l.Subs = append(l.Subs, sub)
		difference := sub.Output(0)
		if cast := Next(sub, "Cast"); cast != nil && len(mean.Uses()) == 1 {
			l.Casts, difference = append(l.Casts, cast), cast.Output(0)
		}
		if !Private(difference, 2/len(mean.Uses())) {
			return nil
		}
		for _, use := range difference.Uses() {
			readers = append(readers, use.Node)
		}
	}
	return readers
}

// Nodes returns every matched node, with the one that gives the result last if there is a Scale.
func (l LayerNorm) Nodes() []*graph.Node {
	nodes := slices.Concat([]*graph.Node{l.Mean}, l.Subs, l.Casts,
		[]*graph.Node{l.Pow, l.Variance, l.Epsilon, l.Sqrt, l.Div, l.Scale, l.Shift})
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool { return n == nil })
}
