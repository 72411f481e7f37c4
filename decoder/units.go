package decoder

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/transform"
)

// A unit is the least that a part can hold: the embedding, a layer's attention or its feed-forward block, or the head.
// Of all that follows from the tokens, only its boundary passes to the next. Masks and angles are computed anew in each part.
type unit struct {
	boundary []*graph.Value // the logits, for the last
	presents []*graph.Value
	weights  map[*graph.Value]int64
}

// unitsOf divides a whole graph. It cuts as soon after weights as all paths from the tokens to the logits meet in one node.
// But the head begins as late as it can, where only the last token is left.
func unitsOf(m *graph.Model) ([]*unit, error) {
	tokens, logits := m.Graph().Value(fixedcache.TokensName), m.Graph().Value(fixedcache.LogitsName)
	if !tokens.IsInput() || logits == nil {
		return nil, errors.New("it does not lead from tokens to logits")
	}
	fromTokens := descendants(m, tokens)
	_, toLogits := query.Ancestry([]*graph.Value{logits}, nil)
	nodes, _ := m.Graph().Sorted() // a cycle shows in what is made of them
	path := slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return !toLogits[n] || !fromTokens[n.Output(0)] })
	lastRead, lastWeighted := map[*graph.Value]int{}, -1
	for i, n := range path {
		for _, v := range query.Reads(n) {
			lastRead[v] = i
		}
		if readsMatrix(n) {
			lastWeighted = i
		}
	}
	units, places := []*unit{{}}, map[*graph.Value]int{}
	reach, weighted := lastRead[tokens], false
	for i, n := range path {
		meets := reach <= i
		for _, v := range n.Outputs() {
			if v != nil {
				places[v], reach = len(units)-1, max(reach, lastRead[v])
			}
		}
		if weighted = weighted || readsMatrix(n); !meets || i >= lastWeighted || isInsideQuantizedStep(n) {
			continue
		}
		if weighted {
			units, weighted = append(units, &unit{}), false
		} else if len(units) == 1 || slices.ContainsFunc(path[i:lastWeighted], readsMatrix) {
			continue
		}
		units[len(units)-2].boundary = slices.DeleteFunc(slices.Clone(n.Outputs()), func(v *graph.Value) bool { return v == nil || lastRead[v] <= i })
	}
	units[len(units)-1].boundary = []*graph.Value{logits}
	for _, y := range m.Graph().Outputs() {
		if y != logits {
			u := units[latest(y, places)]
			u.presents = append(u.presents, y)
		}
	}
	for i, u := range units {
		u.weights = weightsOf(needs(units, i, i+1))
	}
	return units, nil
}

// readsMatrix reports whether a node reads a stored table, as it is or through a few steps such as its dequantization.
func readsMatrix(n *graph.Node) bool {
	return slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool {
		for v != nil && v.Constant() == nil && (ops.IsQuantizer(v.Producer()) || ops.IsCast(v.Producer()) || ops.Rearranges(v.Producer())) {
			v = v.Producer().Input(0)
		}
		return v != nil && v.Constant() != nil && len(v.Constant().Shape()) > 1 && slices.Max(v.Constant().Shape()) < v.Constant().Len()
	})
}

// isInsideQuantizedStep reports whether a cut after n would part an operator from the nodes that quantize it.
func isInsideQuantizedStep(n *graph.Node) bool {
	return ops.IsQuantizer(n) && !ops.IsQuantize(n) || slices.ContainsFunc(n.Output(0).Uses(), func(use graph.Use) bool { return ops.IsQuantize(use.Node) })
}

// latest returns the last place of the values that y is made of.
func latest(y *graph.Value, places map[*graph.Value]int) (place int) {
	values, _ := query.Ancestry([]*graph.Value{y}, func(v *graph.Value) bool { _, placed := places[v]; return placed })
	for v := range values {
		place = max(place, places[v])
	}
	return place
}

// ends returns what the units from first to before end are handed, and what they give.
func ends(units []*unit, first, end int) (handed, given []*graph.Value) {
	if first > 0 {
		handed = units[first-1].boundary
	}
	given = slices.Clone(units[end-1].boundary)
	for _, u := range units[first:end] {
		given = append(given, u.presents...)
	}
	return handed, given
}

func needs(units []*unit, first, end int) map[*graph.Value]bool {
	handed, given := ends(units, first, end)
	values, _ := query.Ancestry(given, func(v *graph.Value) bool { return slices.Contains(handed, v) })
	return values
}

func weightsOf(values map[*graph.Value]bool) map[*graph.Value]int64 {
	weights := map[*graph.Value]int64{}
	for v := range values {
		if t := v.Constant(); t != nil {
			weights[v] = t.ByteSize()
		}
	}
	return weights
}

// sizeOf counts once a weight that several units read.
func sizeOf(units []*unit) (size int64) {
	counted := map[*graph.Value]bool{}
	for _, u := range units {
		for v, bytes := range u.weights {
			if !counted[v] {
				counted[v], size = true, size+bytes
			}
		}
	}
	return size
}

// cut returns the parts of m, which it takes over, that begin at these units.
func cut(m *graph.Model, units []*unit, starts []int) (parts []*graph.Model, err error) {
	for i, first := range starts[1:] {
		for _, v := range units[first-1].boundary {
			if !v.IsOutput() {
				v.Rename(m.FreshName(fmt.Sprint("hidden.", i+1)))
			}
		}
	}
	for i, first := range starts {
		end := append(slices.Clone(starts), len(units))[i+1]
		handed, given := ends(units, first, end)
		needed := needs(units, first, end)
		fed := slices.DeleteFunc(query.RequiredInputs(m), func(v *graph.Value) bool { return !needed[v] })
		part, err := transform.Extract(m, transform.ExtractOptions{Inputs: query.Names(slices.Concat(handed, fed)), Outputs: query.Names(given)})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}
