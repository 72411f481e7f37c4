package prepare

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// fuseDivMul turns (1 / x) * y into y / x.
func (r *replay) fuseDivMul(div *graph.Node) {
	mul := pattern.Next(div, "Mul")
	if mul == nil {
		return
	}
	if one, ok := r.single(div.Input(0)); ok && one == 1 && isPlainNumber(r.Elem(div.Input(0))) {
		r.setInput(div, 0, pattern.Other(mul, div.Output(0)))
		r.fuseReader(div, mul)
	}
}

// fuseReluClip raises the minimum of a Clip to zero, in place of the Relu before it.
func (r *replay) fuseReluClip(relu *graph.Node) {
	clip := pattern.Next(relu, "Clip")
	if clip == nil {
		return
	}
	hasAttributes, elem := ops.Version(clip) < 11, r.Elem(clip.Input(0))
	least := -1.0
	if hasAttributes {
		least = float64(ops.Float(clip, "min"))
	} else if clip.Input(1) != nil {
		var known bool
		if least, known = r.single(clip.Input(1)); !known {
			return
		}
		if elem != tensorvalue.Float32 && elem != tensorvalue.Float16 && elem != tensorvalue.BFloat16 {
			r.breaks(clip, "ONNX Runtime %s fails as it fuses a Relu into a Clip of type %s", r.release, elem)
			return
		}
	}
	if !r.bypass(relu) {
		return
	}
	r.Absorb(clip, relu)
	if least < 0 && hasAttributes {
		r.SetAttr(clip, graph.FloatAttr("min", 0))
	} else if least < 0 {
		r.setInput(clip, 1, r.At(clip).Scalar(elem, 0))
	}
}

// fuseNotWhere swaps the operands of every Where that reads a Not, if nothing else does.
func (r *replay) fuseNotWhere(where *graph.Node) {
	not := parent(where, 0)
	if !r.knows(where, "Where", 9) || !not.Is("Not") || isGraphOutput(not) || !readOnlyBy(not.Output(0), "Where") {
		return
	}
	uses := slices.Clone(not.Output(0).Uses())
	if slices.ContainsFunc(uses, func(use graph.Use) bool { return use.Index != 0 }) {
		return
	}
	for _, use := range uses {
		r.SetInputs(use.Node, not.Input(0), use.Node.Input(2), use.Node.Input(1))
		r.Absorb(use.Node, not)
	}
	r.remove(not)
}
