package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/transform"
)

// ErrUnverifiable marks a change that no run could show to be right or wrong.
var ErrUnverifiable = errors.New("cannot verify")

// Edited describes edits to a model's interface, of which before is an earlier clone. Each input and output is
// compared with the value that it was, whatever its name is now, and outputs may have come and gone.
func Edited(before, after *graph.Model) (Change, error) {
	names := map[int]string{}
	for v := range before.Graph().Values() {
		names[v.ID()] = v.Name()
	}
	after = relabelled(after, func(v *graph.Value) string { return cmp.Or(names[v.ID()], v.Name()) })
	for _, v := range after.Graph().Inputs() {
		if old := before.Graph().Value(v.Name()); old.IsInput() && resized(old.Type(), v.Type()) {
			return Change{}, fmt.Errorf("%w: input %q was %s and is %s, so no data suits both; verify --dynamic alone, then fix the size", ErrUnverifiable, v.Name(), old.Type(), v.Type())
		}
	}
	return Change{Before: before, After: after, options: CompareOptions{Part: true}}, nil
}

func resized(was, now graph.Type) bool {
	return len(was.Shape) == len(now.Shape) && !slices.EqualFunc(was.Shape, now.Shape, func(x, y graph.Dim) bool {
		_, fixedX := x.Size()
		_, fixedY := y.Size()
		return !fixedX || !fixedY || x == y
	})
}

// Extracted describes a part that was cut from a model.
func Extracted(whole, part *graph.Model) (Change, error) {
	for _, v := range slices.Concat(part.Graph().Inputs(), part.Graph().Outputs()) {
		if whole.Graph().Value(v.Name()) == nil {
			return Change{}, fmt.Errorf("%w: %q lies in a subgraph, whose values ONNX Runtime does not show; leave out --verify", ErrUnverifiable, v.Name())
		}
	}
	return Change{Before: whole, After: part, options: CompareOptions{Part: true}}, nil
}

// Merged describes a call of transform.Merge. The whole stands as Before: each of the two models
// runs on what reaches it there, and its outputs are compared with those there.
func Merged(first, second, whole *graph.Model, report *transform.MergeReport) Change {
	options := CompareOptions{Part: true, Dims: map[string]int64{}}
	sources := map[string]string{}
	for _, j := range report.Joins {
		sources[j.Input] = report.Junctions[j.Output]
		given, taken := first.Graph().Value(j.Output).Type().Shape, second.Graph().Value(j.Input).Type().Shape
		for i, d := range taken[:min(len(taken), len(given))] {
			if size, fixed := d.Size(); fixed && takesDim(whole, given[i]) {
				options.Dims[given[i].Name()] = size
			}
		}
	}
	first = relabelled(first, func(v *graph.Value) string { return cmp.Or(report.Junctions[v.Name()], v.Name()) })
	second = relabelled(second, func(v *graph.Value) string { return cmp.Or(sources[v.Name()], report.Renamed[v.Name()], v.Name()) })
	disguiseRandomNodes(second)
	return Change{Before: whole, After: first, others: []*graph.Model{second}, options: options}
}

// disguiseRandomNodes keeps them from getting the seeds of the first model's nodes of the same names.
func disguiseRandomNodes(m *graph.Model) {
	for n := range m.Graph().AllNodes() {
		if !ops.IsRandom(n) {
			continue
		}
		if n.SetName(""); n.Output(0) != nil && !n.Output(0).IsOutput() {
			n.Output(0).Rename(m.FreshName("second/" + n.Output(0).Name()))
		}
	}
}

func takesDim(m *graph.Model, d graph.Dim) bool {
	return query.DimName(d) != "" && slices.ContainsFunc(m.Graph().Inputs(), func(v *graph.Value) bool { return slices.Contains(v.Type().Shape, d) })
}

// relabelled returns a copy with other names for its inputs and outputs. Inputs that get one name become one.
func relabelled(m *graph.Model, name func(*graph.Value) string) *graph.Model {
	m = m.Clone()
	main := m.Graph()
	wanted, owners := map[*graph.Value]string{}, map[string]*graph.Value{}
	for _, v := range slices.Concat(main.Inputs(), main.Outputs()) {
		wanted[v] = name(v)
		owners[wanted[v]] = cmp.Or(owners[wanted[v]], v)
	}
	for _, v := range slices.Clone(main.Inputs()) {
		if owner := owners[wanted[v]]; owner != v {
			v.ReplaceUses(owner)
			main.RemoveInput(v)
		}
	}
	var all []*graph.Value
	for g := range main.Graphs() {
		all = slices.AppendSeq(all, g.Values())
	}
	for _, v := range all {
		if owners[wanted[v]] == v {
			v.Rename(wanted[v])
		}
	}
	for _, v := range all {
		if owner := owners[v.Name()]; owner != nil && owner != v {
			v.Rename(m.FreshName(v.Name()))
		}
	}
	return m
}
