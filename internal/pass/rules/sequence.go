package rules

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// FoldSequences removes the lists that exporters make of chunk, unbind and stack.
var FoldSequences = &edit.Rule{
	Name: "fold-sequences",
	Doc:  "replace sequences of a known length by their tensors",
	Ops:  []string{"SequenceAt", "SequenceLength", "ConcatFromSequence", "SequenceInsert", "SequenceErase", "SplitToSequence"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		if n.Is("SplitToSequence") {
			return foldSplitToSequence(s)
		} else if n.Is("SequenceInsert", "SequenceErase") {
			return foldSequenceEdits(s)
		}
		source := edit.Producer(n.Input(0), "SequenceConstruct", "SequenceEmpty")
		if source == nil {
			return nil
		}
		items := source.Inputs()
		switch n.Op() {
		case "SequenceLength":
			return s.Replace(s.Const(tensorvalue.Scalar(int64(len(items)))))
		case "SequenceAt":
			if i, ok := position(e, n.Input(1), len(items)); ok && i < len(items) {
				return forward(s, items[i])
			}
		case "ConcatFromSequence":
			// Stacking would need an Unsqueeze for each tensor.
			if len(items) > 0 && ops.Int(n, "new_axis") == 0 {
				return s.Replace(s.Concat(int(ops.Int(n, "axis")), items...))
			}
		}
		return nil
	},
}

// shortSequence is the length up to which a sequence may be copied for a single edit.
const shortSequence = 256

// foldSequenceEdits works from the end of a run of insertions and erasures, so that a long one is copied once.
func foldSequenceEdits(s edit.Site) error {
	e, last := s.Editor, s.Node
	continues := func(use graph.Use) bool { return isSequenceEdit(e, use.Node) }
	goesOn := slices.ContainsFunc(last.Output(0).Uses(), continues)
	if !isSequenceEdit(e, last) || goesOn && edit.Sole(last.Output(0), last.Op()) != nil {
		return nil
	}
	run, v := []*graph.Node{last}, last.Input(0)
	for ; isSequenceEdit(e, v.Producer()) && edit.Sole(v, v.Producer().Op()) != nil; v = v.Producer().Input(0) {
		run = append(run, v.Producer())
	}
	source := edit.Producer(v, "SequenceConstruct", "SequenceEmpty")
	if source == nil || len(source.Inputs()) > shortSequence+len(run) && (goesOn || edit.Sole(v, source.Op()) == nil) {
		return nil
	}
	items := slices.Clone(source.Inputs())
	for _, n := range slices.Backward(run) {
		i, ok := position(e, ops.Operand(n, "position"), len(items))
		if n.Is("SequenceErase") && n.Input(1) == nil {
			i--
		}
		switch {
		case ok && n.Is("SequenceInsert"):
			items = slices.Insert(items, i, n.Input(1))
		case ok && i >= 0 && i < len(items):
			items = slices.Delete(items, i, i+1)
		default:
			return nil
		}
	}
	if len(items) == 0 {
		return nil
	}
	return s.Replace(s.Op("SequenceConstruct", items...))
}

// isSequenceEdit reports whether n, which may be nil, inserts or erases at a known position.
func isSequenceEdit(e *edit.Editor, n *graph.Node) bool {
	if !n.Is("SequenceInsert", "SequenceErase") {
		return false
	}
	at := ops.Operand(n, "position")
	return at == nil || e.Facts.Of(at).IsConstant()
}

// position returns a constant index into a sequence, from 0 to its length. An omitted one is the length.
func position(e *edit.Editor, v *graph.Value, length int) (int, bool) {
	if v == nil {
		return length, true
	}
	list, known := e.Facts.Ints(v)
	if !known || len(list) != 1 {
		return 0, false
	}
	if list[0] == int64(length) {
		return length, true
	}
	return ops.Axis(list[0], length)
}

// maxSplit bounds the outputs of a Split that a sequence becomes.
const maxSplit = 1024

// foldSplitToSequence applies if every reader takes one known item, so that the sequence goes.
func foldSplitToSequence(s edit.Site) error {
	e, n := s.Editor, s.Node
	x, sequence := n.Input(0), n.Output(0)
	axis, err := ops.AxisOf(n, e.Rank(x))
	if err != nil || sequence.IsOutput() {
		return nil
	}
	sizes := sequenceSizes(e, n, axis)
	for _, use := range sequence.Uses() {
		if _, known := e.Facts.Ints(use.Node.Input(1)); len(sizes) == 0 || !use.Node.Is("SequenceAt") || !known {
			return nil
		}
	}
	parts := s.Split(x, axis, sizes...)
	if n.Input(1) == nil && ops.Int(n, "keepdims") == 0 {
		for i, part := range parts {
			parts[i] = s.Squeeze(part, axis)
		}
	}
	return s.Replace(s.Op("SequenceConstruct", parts...))
}

// sequenceSizes returns the lengths of the parts, or nil if they are not known.
func sequenceSizes(e *edit.Editor, n *graph.Node, axis int) []int64 {
	chunk := int64(1)
	if split := n.Input(1); split != nil {
		list, known := e.Facts.Ints(split)
		switch {
		case !known || len(list) > maxSplit:
			return nil
		case e.Rank(split) == 1:
			return list
		case e.Rank(split) != 0 || ops.Int(n, "keepdims") == 0: // runtimes disagree on the second
			return nil
		}
		chunk = list[0]
	}
	length, static := e.Dims(n.Input(0))[axis].Int()
	if !static || chunk <= 0 || length/chunk > maxSplit {
		return nil
	}
	var sizes []int64
	for ; length > 0; length -= chunk {
		sizes = append(sizes, min(chunk, length))
	}
	return sizes
}
