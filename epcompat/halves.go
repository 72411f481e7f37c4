package epcompat

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// halves tells what a target holds in float16, by the ids of the file.
type halves struct{ values, squares map[int]bool }

// InFloat16 reports whether the target holds a value of the main graph, or of a clone's, in float16. A
// value inside a fusion or a quantized unit is not held at all. It is false unless Options.Ranges was given.
func (r *Report) InFloat16(v *graph.Value) bool { return r.halves.values[v.ID()] }

// SquaresInFloat16 is like InFloat16 for the squares that a norm sums.
func (r *Report) SquaresInFloat16(n *graph.Node) bool { return r.halves.squares[n.ID()] }

func (m *mapping) halves(table *facts.Table) halves {
	h := halves{map[int]bool{}, map[int]bool{}}
	narrow := m.Providers[0].Float16
	// kernel returns what runs a node of the file, and whether the provider computes there on floats.
	kernel := func(n *graph.Node) (*graph.Node, bool) {
		if n == nil {
			return nil, false
		}
		final, _ := m.follow(n)
		if final == nil || !m.OnFirst(final) {
			return final, false
		}
		return m.Of(final).Kernel, !ops.IsQuantizer(n)
	}
	isHalf := func(v *graph.Value) bool {
		elem := table.Of(v).Elem
		return elem == tensorvalue.Float16 || elem == tensorvalue.Float32 && narrow != nil
	}
	for v := range m.file.Graph().Values() {
		source, computed := kernel(v.Producer())
		held := computed && v.IsOutput()
		for _, use := range v.Uses() {
			reader, computes := kernel(use.Node)
			folded := use.Node.Is("BatchNormalization") && use.Index == 4 && v.Constant() != nil // into the scale, when the model is compiled
			held = held || reader != source && (computed || computes) && !ops.IsQuantize(use.Node) && !folded
		}
		h.values[v.ID()] = held && isHalf(v) && !ops.IsDequantized(v)
	}
	for n := range m.file.Graph().Nodes() {
		if _, computes := kernel(n); computes && narrow != nil && ops.SumsSquares(n) {
			h.squares[n.ID()] = h.values[n.Input(0).ID()] && !slices.Contains(narrow.Wide, query.OpName(n))
		}
	}
	return h
}
