package rewrite

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Rewriter builds a replacement. Its nodes may read each other's results, and
// any value of the model that is computed before the match's root. A mistake
// does not stop it: the match is declined at the end, with the first as the reason.
// It is valid only during the call that is given it.
type Rewriter struct {
	*Match
	builder *Builder
}

// Builder returns the Builder that the methods below call, for code that serves a
// converter and its rules alike. It takes no outputs or subgraphs.
func (r *Rewriter) Builder() *Builder { return r.builder }

// With is [Builder.With].
func (r *Rewriter) With(attrs ...*graph.Attribute) *Rewriter {
	return &Rewriter{r.Match, r.builder.With(attrs...)}
}

// Op is [Builder.Op].
func (r *Rewriter) Op(op string, inputs ...*graph.Value) *graph.Value {
	return r.builder.Op(op, inputs...)
}

// Multi is [Builder.Multi].
func (r *Rewriter) Multi(op string, outputs int, inputs ...*graph.Value) []*graph.Value {
	return r.builder.Multi(op, outputs, inputs...)
}

// Const is [Builder.Const].
func (r *Rewriter) Const(value *tensorvalue.Value) *graph.Value { return r.builder.Const(value) }

// Ints is [Builder.Ints].
func (r *Rewriter) Ints(values ...int64) *graph.Value { return r.builder.Ints(values...) }

// Scalar is [Builder.Scalar].
func (r *Rewriter) Scalar(like *graph.Value, number float64) *graph.Value {
	return r.builder.Scalar(like, number)
}

// SetOutput gives the value that replaces a later output of the root. Each that is in use needs one.
func (r *Rewriter) SetOutput(i int, v *graph.Value) {
	r.builder.shared.staged.results[i] = r.builder.own(v)
}

// Decline gives up the match for a reason that shows only as the replacement is built. It returns nil.
func (r *Rewriter) Decline(reason error) *graph.Value {
	r.builder.fail(reason)
	return nil
}
