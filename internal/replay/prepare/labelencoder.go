package prepare

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

const mlDomain = "ai.onnx.ml"

// A label reads and writes a LabelEncoder's attributes for one type of label.
type label[T comparable] struct {
	name     string
	list     func(n *graph.Node, name string) []T
	one      func(n *graph.Node, name string) T
	listAttr func(name string, values ...T) *graph.Attribute
	oneAttr  func(name string, value T) *graph.Attribute
}

// fuseLabelEncoders composes the tables of two encoders of integers or strings.
func (r *replay) fuseLabelEncoders(n *graph.Node) {
	next := child(n)
	if next == nil || next.Domain() != mlDomain || next.Op() != n.Op() || ops.Version(next) < 4 ||
		!ops.Has(n, "keys_int64s") && !ops.Has(n, "keys_strings") {
		return
	}
	ints := label[int64]{"int64", ops.Ints, ops.Int, graph.IntsAttr, graph.IntAttr}
	texts := label[string]{"string", ops.Strings, ops.String, graph.StringsAttr, graph.StringAttr}
	if compose(n, next, ints, ints) || compose(n, next, ints, texts) || compose(n, next, texts, ints) || compose(n, next, texts, texts) {
		r.Facts.Forget(n.Output(0))
		r.fuseReader(n, next)
	}
}

// compose makes first give what second would, if their labels have these types.
func compose[M, V comparable](first, second *graph.Node, middle label[M], last label[V]) bool {
	between, results := "values_"+middle.name+"s", "values_"+last.name+"s"
	keys, values := middle.list(second, "keys_"+middle.name+"s"), last.list(second, results)
	if !ops.Has(first, between) || len(keys) == 0 || len(keys) != len(values) {
		return false
	}
	table := make(map[M]V, len(keys))
	for i, key := range keys {
		table[key] = values[i]
	}
	encode := func(key M) V {
		if value, ok := table[key]; ok {
			return value
		}
		return last.one(second, "default_"+last.name)
	}
	var composed []V
	for _, key := range middle.list(first, between) {
		composed = append(composed, encode(key))
	}
	fallback := encode(middle.one(first, "default_"+middle.name))
	first.RemoveAttr(between)
	first.RemoveAttr("default_" + middle.name)
	first.SetAttr(last.listAttr(results, composed...))
	first.SetAttr(last.oneAttr("default_"+last.name, fallback))
	return true
}
