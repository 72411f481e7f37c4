package fixedcache

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Exporters scale and repeat the whole cache at every step. These rules do that work on the queries, which are few.
var productRules = []*edit.Rule{
	{Name: "scale-queries", Ops: []string{"MatMul"}, Rewrite: scaleQueries},
	{Name: "stack-queries", Ops: []string{"MatMul"}, Rewrite: stackQueries},
}

func scaleQueries(s edit.Site) error {
	scaling := edit.Sole(s.In(1), "Mul")
	if scaling == nil {
		return nil
	}
	keys, factor := scaling.Input(0), scaling.Input(1)
	if t := factor.Constant(); t == nil || t.Len() != 1 || len(t.Shape()) > s.Rank() || !s.Editor.SameShape(keys, s.In(1)) {
		return nil
	}
	return s.Replace(s.Op("MatMul", s.Op("Mul", s.In(0), factor), keys))
}

// stackQueries multiplies the rows of all heads of a group at once, in place of a copy of its keys or values for each head.
func stackQueries(s edit.Site) error {
	rows, fixedRows := s.Sizes(s.In(0), 0)
	columns, fixedColumns := s.Sizes(s.In(1), 0)
	rank := len(rows)
	if !fixedRows || !fixedColumns || rank < 3 || len(columns) != rank || !slices.Equal(rows[:rank-2], columns[:rank-2]) {
		return nil
	}
	x, swapped := repeated(s, s.In(1))
	if x == nil {
		return nil
	}
	dims, _ := s.Sizes(x, 0)
	groups := ops.Product(dims[:len(dims)-2])
	if x = s.Reshape(x, 1, groups, dims[len(dims)-2], dims[len(dims)-1]); swapped {
		x = s.Swap(x, 2, 3)
	}
	y := s.Op("MatMul", s.Reshape(s.In(0), 1, groups, ops.Product(rows[:rank-1])/groups, rows[rank-1]), x)
	return s.Replace(s.Reshape(y, append(rows[:rank-1], columns[rank-1])...))
}

// repeated returns the matrices of which v holds several copies each, one after the other, and whether v has them transposed.
func repeated(s edit.Site, v *graph.Value) (x *graph.Value, swapped bool) {
	for n := v.Producer(); n != nil; n = n.Input(0).Producer() {
		from, fixedFrom := s.Sizes(n.Input(0), 0)
		to, fixedTo := s.Sizes(n.Output(0), 0)
		rank := len(from)
		if !fixedFrom || !fixedTo || rank < 2 || len(to) < 2 {
			break
		}
		keepsMatrices := slices.Equal(from[rank-2:], to[len(to)-2:])
		if n.Is("Expand") && keepsMatrices && rank > 2 && len(to) == rank && slices.Equal(from[:rank-3], to[:rank-3]) {
			return n.Input(0), swapped
		}
		if n.Is("Transpose") && slices.Equal(ops.Ints(n, "perm"), lists.Convert[int64](append(ops.Span(0, rank-2), rank-1, rank-2))) {
			swapped = !swapped
		} else if !ops.IsReshape(n) || !keepsMatrices {
			break
		}
	}
	return nil, false
}
