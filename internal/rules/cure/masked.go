package cure

import (
	"cmp"
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/pattern"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/rules"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maskAsWhere turns y[mask] = f(x[mask]) into Where(mask, f(x), y), for an f that treats each row alone.
var maskAsWhere = &Cure{
	Rule: edit.Rule{
		Name:  "mask-as-where",
		Doc:   "compute all rows where a mask selects some, and choose with Where",
		Ops:   []string{"NonZero"},
		Cures: []string{reason.DataDependent, "nonzero-padded", reason.NoBuilder, reason.NoKernel},
	},
	Kind: Interface,
	Whole: func(e *edit.Editor, _ Case) (o Outcome, declined error) {
		if err := unifySelections(e); err != nil {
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
	},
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

// A selection is the rows that one mask picks, with the nodes that take them out and put them back.
type selection struct {
	padding
	mask            *graph.Value
	nonZero         *graph.Node
	takes, putsBack []*graph.Node
}

var errNoWriteBack = errors.New("the selected rows are not only read and written back by that mask")

func newSelection(e *edit.Editor, nonZero *graph.Node) (*selection, error) {
	s := &selection{padding: padding{e: e, length: lengthOf(e, nonZero), scattered: true}, mask: nonZero.Input(0), nonZero: nonZero}
	dims, static := e.Facts.Of(s.mask).Static()
	transpose := pattern.Next(nonZero, "Transpose")
	if s.size = ops.Product(dims); !static || len(dims) == 0 || s.size == 0 || s.length == "" || transpose == nil || !slices.Equal(s.axesOf(transpose.Output(0)), []int{0}) {
		return nil, errNoWriteBack
	}
	own := []*graph.Node{nonZero, transpose}
	for _, use := range transpose.Output(0).Uses() {
		n := use.Node
		data, fixed := e.Facts.Of(n.Input(0)).Static()
		switch aligned := use.Index == 1 && fixed && len(data) >= len(dims) && slices.Equal(data[:len(dims)], dims); {
		case n.Is("Shape"):
		case aligned && n.Is("GatherND") && ops.Int(n, "batch_dims") == 0:
			s.takes = append(s.takes, n)
		case aligned && n.Is("ScatterND") && cmp.Or(ops.String(n, "reduction"), "none") == "none" && slices.Equal(s.axesOf(n.Input(2)), []int{0}):
			s.putsBack = append(s.putsBack, n)
		default:
			return nil, errNoWriteBack
		}
	}
	if err := s.survey(slices.Concat(own, s.takes, s.putsBack)); err != nil {
		return nil, err
	}
	escapes := func(v *graph.Value) bool { return s.isPadded(v) || s.holdsLength(v) }
	counts := func(n *graph.Node) bool { return s.counting[n.Input(2)] }
	if slices.ContainsFunc(e.Model.Graph().Outputs(), escapes) || slices.ContainsFunc(s.putsBack, counts) {
		return nil, errNoWriteBack
	}
	return s, nil
}

func (s *selection) rewrite() error {
	e, b := s.e, s.e.At(s.nonZero)
	mask, rank := s.mask, e.Rank(s.mask)
	if e.Elem(mask) != tensorvalue.Bool {
		mask = b.Cast(mask, tensorvalue.Bool)
	}
	rows := b.Reshape(mask, s.size)
	s.install(func(sym.Expr) *graph.Value { return rows })
	for _, n := range s.putsBack {
		dims, _ := e.Facts.Of(n.Input(0)).Static()
		at := e.At(n)
		chosen := at.Reshape(mask, append(slices.Clone(dims[:rank]), slices.Repeat([]int64{1}, len(dims)-rank)...)...)
		e.Replace(n.Output(0), at.Op("Where", chosen, at.Reshape(n.Input(2), dims...), n.Input(0)))
	}
	for _, n := range s.takes {
		dims, _ := e.Facts.Of(n.Input(0)).Static()
		e.Replace(n.Output(0), e.At(n).Reshape(n.Input(0), append([]int64{s.size}, dims[rank:]...)...))
	}
	// Only the shape of the indices is still read.
	e.Replace(s.nonZero.Output(0), b.With(graph.TensorAttr("value", graph.NewTensor(tensorvalue.Vector[int64](0)))).Op("ConstantOfShape", b.Ints(int64(rank), s.size)))
	return s.confirm()
}
