package rewrite

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Rewriter builds a replacement. Its nodes may read each other's results, and
// any value of the model that is computed before the match's root. A mistake
// does not stop it: the match is declined at the end, with the first as the reason.
// It is valid only during the call that is given it.
type Rewriter struct {
	*Match
	staged *staging
	attrs  []*graph.Attribute
}

// With returns a Rewriter whose Op and Multi give their node these attributes.
// One that the model's opset wants as an input, such as axes, becomes a constant input.
func (r *Rewriter) With(attrs ...*graph.Attribute) *Rewriter {
	return &Rewriter{r.Match, r.staged, slices.Concat(r.attrs, attrs)}
}

// Op adds a node, whose operator is written "Op" or "domain::Op", and returns
// its one output. A nil input is an omitted one. A new domain is imported.
func (r *Rewriter) Op(op string, inputs ...*graph.Value) *graph.Value {
	return r.Multi(op, 1, inputs...)[0]
}

// Multi is Op for a node with several outputs.
func (r *Rewriter) Multi(op string, outputs int, inputs ...*graph.Value) []*graph.Value {
	own := make([]*graph.Value, len(inputs))
	for i, v := range inputs {
		own[i] = r.staged.bring(v)
	}
	attrs := slices.DeleteFunc(slices.Clone(r.attrs), func(a *graph.Attribute) bool { return !r.staged.admits(a) })
	return r.builder().With(attrs...).Multi(op, max(outputs, 1), own...)
}

// Const adds a constant that holds a copy of value.
func (r *Rewriter) Const(value *tensorvalue.Value) *graph.Value {
	if value == nil {
		r.Decline(errNilConstant)
		return nil
	}
	return r.builder().Const(value.Clone())
}

// Ints adds a constant int64 vector.
func (r *Rewriter) Ints(values ...int64) *graph.Value { return r.builder().Ints(values...) }

// Scalar adds a constant of rank 0 with the element type of like.
func (r *Rewriter) Scalar(like *graph.Value, number float64) *graph.Value {
	return r.builder().Scalar(r.fact(like).Elem, number)
}

// SetOutput gives the value that replaces a later output of the root. Each that is in use needs one.
func (r *Rewriter) SetOutput(i int, v *graph.Value) { r.staged.results[i] = r.staged.bring(v) }

// Decline gives up the match for a reason that shows only as the replacement is built. It returns nil.
func (r *Rewriter) Decline(reason error) *graph.Value {
	r.staged.err = cmp.Or(r.staged.err, reason)
	return nil
}

func (r *Rewriter) builder() edit.Builder { return r.draft.In(r.draft.Model.Graph()) }
