package decoder

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/transform"
)

const crossFile = "cross.onnx"

// addCross cuts from the first step what computes the caches of cross-attention from the encoder's states.
func (r *Result) addCross(first source, o Options) error {
	decode := r.Models[r.Decode.Files[0]]
	wanted, err := r.crossCaches(decode)
	if err != nil || len(wanted) == 0 && o.First == nil {
		return err
	} else if len(wanted) == 0 {
		return fmt.Errorf("%w: the model reads no caches of cross-attention, so it needs no export for the first step", ErrOption)
	}
	m, err := first.alone()
	if err != nil {
		return err
	}
	tokens := m.Graph().Value(r.roles.Tokens)
	if !tokens.IsInput() {
		return fmt.Errorf("%w: the export for the first step has no input %q", ErrOption, r.roles.Tokens)
	}
	// With its sizes fixed, the graph no longer takes the batch from the tokens.
	if err := fixSizes(m, o.Dims); err != nil {
		return err
	}
	fromTokens := descendants(m, tokens)
	given := inOrderOfUse(m, slices.DeleteFunc(slices.Clone(m.Graph().Outputs()), func(v *graph.Value) bool { return fromTokens[v] || v.IsInput() }))
	if len(given) != len(wanted) {
		return fmt.Errorf("it reads %d caches of cross-attention, but the first step gives %d", len(wanted), len(given))
	}
	cross, err := transform.Extract(m, transform.ExtractOptions{Outputs: query.Names(given)})
	if err != nil {
		return err
	}
	r.first = &first
	for i, y := range cross.Graph().Outputs() {
		name := wanted[i].Name()
		r.Dropped = slices.DeleteFunc(r.Dropped, func(output string) bool { return output == y.Name() })
		if want := decode.Graph().Value(name).Type(); !y.Type().Equal(want) {
			return fmt.Errorf("the first step gives %q as %s, but %q is %s", y.Name(), y.Type(), name, want)
		} else if err := transform.Rename(cross, y.Name(), name); err != nil {
			return err
		}
	}
	r.Cross, r.Models[crossFile] = []string{crossFile}, cross
	return nil
}

// crossCaches returns the inputs of the original that attention reads as they are, and that the decode graph still has.
func (r *Result) crossCaches(decode *graph.Model) ([]*graph.Value, error) {
	m, err := r.original.alone()
	if err != nil {
		return nil, err
	}
	return inOrderOfUse(m, slices.DeleteFunc(slices.Clone(m.Graph().Inputs()), func(v *graph.Value) bool {
		grows := slices.ContainsFunc(r.Caches, func(c Cache) bool { return c.Input == v.Name() })
		return grows || !v.Type().Elem.IsFloat() || len(v.Type().Shape) < 4 || decode.Graph().Value(v.Name()) == nil
	})), nil
}

// fixSizes gives the first step batch 1, one token, and the encoder's sizes.
func fixSizes(m *graph.Model, dims map[string]int64) error {
	shapes := map[string][]int64{}
	for _, v := range slices.Clone(m.Graph().Inputs()) {
		if v.IsUsed() {
			shapes[v.Name()] = sized(v, dims)
		} else {
			m.Graph().RemoveInput(v)
		}
	}
	_, err := transform.Simplify(m, transform.SimplifyOptions{Shapes: shapes})
	return err
}

// sized returns the shape of an input, with 1 for each open dim that has no size.
func sized(v *graph.Value, dims map[string]int64) (shape []int64) {
	for _, d := range v.Type().Shape {
		size, fixed := d.Size()
		if !fixed {
			size = cmp.Or(dims[d.Name()], 1)
		}
		shape = append(shape, size)
	}
	return shape
}

// descendants returns the values that depend on v.
func descendants(m *graph.Model, v *graph.Value) map[*graph.Value]bool {
	found := map[*graph.Value]bool{v: true}
	nodes, _ := m.Graph().Sorted() // a cycle shows in what is made of them
	for _, n := range nodes {
		if slices.ContainsFunc(query.Reads(n), func(x *graph.Value) bool { return found[x] }) {
			for _, y := range n.Outputs() {
				found[y] = y != nil
			}
		}
	}
	return found
}

// inOrderOfUse sorts caches by the first product that reads them, and leaves out those that none does.
// Each product needs the one before, so two exports of a model agree on this order whatever their names.
func inOrderOfUse(m *graph.Model, caches []*graph.Value) (sorted []*graph.Value) {
	origin := map[*graph.Value]*graph.Value{}
	for _, v := range caches {
		origin[v] = v
		for n := v.Producer(); ops.Rearranges(n) || ops.IsCast(n); n = n.Input(0).Producer() {
			origin[n.Input(0)] = v
		}
	}
	nodes, _ := m.Graph().Sorted() // as above
	for _, n := range nodes {
		for _, x := range n.Inputs() {
			switch cache := origin[x]; {
			case cache == nil || n.Is("Shape", "Size"):
			case ops.Moves(n) || ops.IsElementwise(n) || ops.IsQuantizer(n):
				origin[n.Output(0)] = cache
			case !slices.Contains(sorted, cache):
				sorted = append(sorted, cache)
			}
		}
	}
	return sorted
}
