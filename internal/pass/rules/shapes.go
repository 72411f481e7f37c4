package rules

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// FoldShapes is for nodes whose inputs vary while the part that they read does not.
var FoldShapes = &edit.Rule{
	Name: "fold-shapes",
	Doc:  "replace shape arithmetic whose result is known by a constant",
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		v := n.Output(0)
		if !v.IsUsed() || e.Facts.Of(v).Elements == nil || len(n.Subgraphs()) > 0 || isQuantization(n) || isAliasOfOutput(n) {
			return nil
		}
		elements, known := sym.Static(e.Facts.Of(v).Elements)
		shape, static := e.Facts.Of(v).Static()
		if !known || !static || !slices.ContainsFunc(n.Inputs(), varies) {
			return nil
		}
		value, err := tensors.New(e.Elem(v), shape, elements)
		if err != nil {
			return err
		}
		e.SetConstant(v, graph.NewTensor(value))
		return nil
	},
}

func varies(v *graph.Value) bool { return v != nil && v.Constant() == nil }

// shareShapes returns the rule that finds equal results of unequal shape arithmetic.
func shareShapes() *edit.Rule {
	type key struct {
		graph *graph.Graph
		text  string
	}
	seen := map[key]*graph.Value{}
	return &edit.Rule{
		Name: "share-shapes",
		Doc:  "compute once a size that is computed in several ways",
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			v := n.Output(0)
			text := symbolicValue(e, v)
			if text == "" || !v.IsUsed() || n.Is("Identity") {
				return nil
			}
			k := key{n.Graph(), text}
			first := seen[k]
			switch {
			case first == v:
			case first.Producer() == nil || e.Precedes(n, first.Producer()) || symbolicValue(e, first) != text:
				seen[k] = v
			case e.Precedes(first.Producer(), n):
				e.Replace(v, first)
				return nil
			}
			return nil
		},
	}
}

// symbolicValue spells out a tensor whose elements are all known and not all numbers; otherwise it is "".
func symbolicValue(e *edit.Editor, v *graph.Value) string {
	f := e.Facts.Of(v)
	if !slices.ContainsFunc(f.Elements, func(x sym.Expr) bool { return !x.IsInt() }) || slices.Contains(f.Elements, sym.Expr{}) {
		return ""
	}
	var text strings.Builder
	text.WriteString(f.Type().String())
	for _, x := range f.Elements {
		text.WriteString(strconv.Quote(x.String()))
	}
	return text.String()
}

var errManyDims = errors.New("the target has dims that neither 0 nor one -1 can stand for at every size")

// FoldReshapeTarget lets the Shape, Gather and Concat nodes before a Reshape die.
var FoldReshapeTarget = &edit.Rule{
	Name: "fold-reshape-target",
	Doc:  "give a Reshape a constant target, with 0 and -1 for its dynamic dims",
	Ops:  []string{"Reshape"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		if n.Input(1).Producer() == nil || !varies(n.Input(1)) || e.Rank(n.Output(0)) < 0 {
			return nil
		}
		target, ok := constantTarget(e, n.Input(0), n)
		if !ok {
			return errManyDims
		}
		retarget(e, n, n.Input(0), target)
		return nil
	},
}

func retarget(e *edit.Editor, reshape *graph.Node, x *graph.Value, target []int64) {
	e.SetInputs(reshape, x, e.At(reshape).Ints(target...))
	if ops.Int(reshape, "allowzero") != 0 && slices.Contains(target, 0) {
		e.RemoveAttr(reshape, "allowzero")
	}
}

// constantTarget returns a target that reshapes x to the shape of n's result.
//
// A -1 cannot be resolved beside a dim of length 0. So it stands beside a copied
// dim only if n's own target has a -1, and rules that length out just the same.
func constantTarget(e *edit.Editor, x *graph.Value, n *graph.Node) ([]int64, bool) {
	from, to := e.Dims(x), e.Dims(n.Output(0))
	if e.Rank(n.Output(0)) < 0 {
		return nil, false
	}
	target := make([]int64, len(to))
	open, mayBeEmpty := 0, false
	for i, d := range to {
		size, static := d.Int()
		switch {
		case static && size > 0:
			target[i] = size
		case i < len(from) && edit.SameDim(d, from[i]):
			mayBeEmpty = mayBeEmpty || !isPositive(e, n, i)
		case static:
			return nil, false
		default:
			target[i] = -1
			open++
		}
	}
	return target, open == 0 || open == 1 && !mayBeEmpty
}

// isPositive reports whether dim i of n's result is at least 1 whenever n succeeds.
func isPositive(e *edit.Editor, n *graph.Node, i int) bool {
	if n.Is("Reshape") {
		if open := slices.Index(e.Facts.Of(n.Input(1)).Elements, sym.Int(-1)); open >= 0 && open != i {
			return true
		}
	}
	return sym.Less(sym.Int(0), e.Dims(n.Output(0))[i])
}

// foldExpandTarget is for a target that only repeats the input's own dynamic dims.
var foldExpandTarget = &edit.Rule{
	Name: "fold-expand-target",
	Doc:  "give an Expand a constant target, with 1 for the dims that it keeps",
	Ops:  []string{"Expand"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		x, written := e.Facts.Of(n.Input(0)), e.Facts.Of(n.Input(1)).Elements
		if written == nil || !varies(n.Input(1)) {
			return nil
		}
		target := make([]int64, len(written))
		for i, d := range written {
			var static bool
			if edit.SameDim(d, x.Dim(i-len(written))) {
				target[i] = 1
			} else if target[i], static = d.Int(); !static {
				return nil
			}
		}
		e.SetInput(n, 1, s.Ints(target...))
		return nil
	},
}
