package cure

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maskAsWhere turns y[mask] = f(x[mask]) into Where(mask, f(x), y), for an f that treats each row alone. The rows
// may also be taken and put back by their numbers, and be added to y, as a mixture of experts does.
var maskAsWhere = &Cure{
	Rule: edit.Rule{
		Name:  "mask-as-where",
		Doc:   "compute all rows where a mask selects some, and choose with Where",
		Ops:   []string{"NonZero"},
		Cures: []string{reason.DataDependent, "nonzero-padded", reason.NoBuilder, reason.NoKernel},
	},
	Kind:  Interface,
	Suits: func(n *graph.Node) bool { return slices.ContainsFunc(selectedWork(n), isScatter) },
	Whole: computeAllRows,
}

func computeAllRows(e *edit.Editor, _ Case) (o Outcome, declined error) {
	if err := unifySelections(e); err != nil {
		return o, err
	}
	if err := plainSelections(e); err != nil {
		return o, err
	}
	for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
		if !n.Is("NonZero") || n.Removed() {
			continue
		}
		s, err := newSelection(e, n)
		if err != nil {
			declined = cmp.Or(declined, err)
			continue
		}
		if err := s.rewrite(); err != nil {
			return o, err
		}
		o.Count++
	}
	if o.Count == 0 {
		return o, declined
	}
	return o, nil
}

// unifySelections simplifies the masks and what varies in size, since exporters search one mask anew for each use.
func unifySelections(e *edit.Editor) error {
	concerned := func(n *graph.Node) bool {
		f := e.Facts.Of(n.Output(0))
		return !f.IsStatic() || f.Elem == tensorvalue.Bool || f.Elements != nil || !slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return v != nil && v.Constant() == nil })
	}
	_, err := e.Run(rules.Simplify(&rules.Budget{Bytes: rules.DefaultBudget(e.Model)}), edit.RunOptions{Only: concerned})
	return err
}

// selectedWork returns the nodes that follow a NonZero, up to and with the scatters that put rows back.
func selectedWork(nonZero *graph.Node) []*graph.Node {
	if !nonZero.Is("NonZero") {
		return nil
	}
	work, seen := []*graph.Node{nonZero}, map[*graph.Node]bool{}
	for i := 0; i < len(work); i++ {
		for _, v := range work[i].Outputs() {
			for _, use := range v.Uses() {
				if !seen[use.Node] && !isScatter(work[i]) {
					seen[use.Node], work = true, append(work, use.Node)
				}
			}
		}
	}
	return work
}

func isScatter(n *graph.Node) bool { return n.Is("ScatterND", "ScatterElements") }

// A selection is the rows that one mask picks, with the nodes that take them out and put them back.
type selection struct {
	padding
	mask    *graph.Value
	dims    []int64 // of the mask
	nonZero *graph.Node
	// These are indexed by the mask's coordinates as they are.
	takes, putsBack []*graph.Node
	// These are indexed by what is computed from the coordinates.
	overwrites, accumulates []*graph.Node
	// These are indexed by the first or the last of the coordinates.
	returns []byToken
}

var errNoWriteBack = errors.New("the selected rows are not only read and written back by that mask")

func newSelection(e *edit.Editor, nonZero *graph.Node) (*selection, error) {
	dims, static := e.Facts.Of(nonZero.Input(0)).Static()
	s := &selection{
		padding: padding{e: e, length: lengthOf(e, nonZero), size: ops.Product(dims), scattered: true},
		mask:    nonZero.Input(0), dims: dims, nonZero: nonZero,
	}
	if !static || len(dims) == 0 || s.size == 0 || !s.length.Known() {
		return nil, ErrNotFixed
	} else if s.size > maxTable {
		return nil, errTooLarge
	}
	for n := range e.Model.Graph().Nodes() {
		if n.Is("GatherND", "ScatterND", "ScatterElements") && e.Sound(n) && !s.isPadded(n.Input(0)) && slices.Equal(s.axesOf(n.Input(1)), []int{0}) {
			s.classify(n)
		}
	}
	writes := slices.Concat(s.putsBack, s.overwrites, s.accumulates, lists.Map(s.returns, func(r byToken) *graph.Node { return r.node }))
	if err := s.survey(slices.Concat([]*graph.Node{nonZero}, s.takes, writes)); err != nil {
		return nil, err
	}
	escapes := func(v *graph.Value) bool { return s.isPadded(v) || s.holdsLength(v) }
	counts := func(n *graph.Node) bool { return s.counting[n.Input(1)] || s.counting[n.Input(2)] }
	if slices.ContainsFunc(e.Model.Graph().Outputs(), escapes) || slices.ContainsFunc(writes, counts) {
		return nil, errNoWriteBack
	}
	return s, nil
}

// classify files a node that has a row of indices for each selected row. What it leaves is for the survey to judge.
func (s *selection) classify(n *graph.Node) {
	data, fixed := s.e.Facts.Of(n.Input(0)).Static()
	transpose := edit.Producer(n.Input(1), "Transpose")
	direct := fixed && transpose != nil && transpose.Input(0) == s.nonZero.Output(0) && slices.Equal(data[:min(len(data), len(s.dims))], s.dims)
	switch reduction := cmp.Or(ops.String(n, "reduction"), "none"); {
	case n.Is("GatherND"):
		if direct && ops.Int(n, "batch_dims") == 0 {
			s.takes = append(s.takes, n)
		}
	case !slices.Equal(s.axesOf(n.Input(2)), []int{0}) || n.Is("ScatterElements") && ops.Int(n, "axis") != 0 || n.Is("ScatterND") && s.e.Rank(n.Input(1)) < 2:
	case (reduction == "add" || reduction == "none" && !direct) && s.noteReturn(n):
	case reduction == "add":
		if s.guard(n, 1, 0, 0) && s.guard(n, 2, 0, 0) {
			s.accumulates = append(s.accumulates, n)
		}
	case reduction != "none" || !n.Is("ScatterND"):
	case direct:
		s.putsBack = append(s.putsBack, n)
	case fixed && len(data) > 0 && data[0] == s.size && s.e.Rank(n.Input(1)) == 2 && s.e.Dims(n.Input(1))[1].Is(1):
		s.overwrites = append(s.overwrites, n)
	}
}

func (s *selection) rewrite() error {
	e, b := s.e, s.e.At(s.nonZero)
	mask, rank := s.mask, len(s.dims)
	if e.Elem(mask) != tensorvalue.Bool {
		mask = b.Cast(mask, tensorvalue.Bool)
	}
	rows := b.Reshape(mask, s.size)
	takes := s.tokenTakes()
	s.install(func(sym.Expr) *graph.Value { return rows })
	s.computeOncePerToken(takes)
	for _, r := range s.returns {
		s.giveBack(r, rows)
	}
	for _, n := range s.putsBack {
		dims, _ := e.Facts.Of(n.Input(0)).Static()
		at := e.At(n)
		chosen := at.Reshape(mask, append(slices.Clone(s.dims), slices.Repeat([]int64{1}, len(dims)-rank)...)...)
		e.Replace(n.Output(0), at.Op("Where", chosen, at.Reshape(n.Input(2), dims...), n.Input(0)))
	}
	for _, n := range s.takes {
		dims, _ := e.Facts.Of(n.Input(0)).Static()
		e.Replace(n.Output(0), e.At(n).Reshape(n.Input(0), append([]int64{s.size}, dims[rank:]...)...))
	}
	for _, n := range s.overwrites {
		at := e.At(n)
		e.SetInput(n, 2, at.Op("Where", at.Reshape(rows, column(s.size, e.Rank(n.Input(0))-1)...), n.Input(2), n.Input(0)))
	}
	e.Replace(s.nonZero.Output(0), b.Table(tensorvalue.Int64, []int64{int64(rank), s.size}, func(i int64) float64 {
		axis := i / s.size
		return float64(i % s.size / ops.Product(s.dims[axis+1:]) % s.dims[axis])
	}))
	s.scatters = append(s.scatters, s.overwrites...)
	if err := s.confirm(); err != nil {
		return err
	}
	for _, n := range s.overwrites {
		if !n.Removed() {
			e.Replace(n.Output(0), n.Input(2))
		}
	}
	return nil
}
