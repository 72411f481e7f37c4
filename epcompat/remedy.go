package epcompat

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/rules/cure"
)

// remedy says what to do about a reason that concerns a node, which may be nil.
func remedy(why *profile.Reason, n *graph.Node) string {
	if why.ByDesign {
		return cmp.Or(why.Remedy, "nothing is needed")
	}
	return cmp.Or(cure.Advice(why.Code, n, why.Remedy), why.Remedy, generalRemedy(why.Code))
}

func generalRemedy(code string) string {
	switch code {
	case reason.DynamicShape:
		return "give the tensor a fixed shape"
	case reason.NoBuilder, reason.NoKernel:
		return "express it in operators that the provider takes; `onnxtool compat` without a model lists them"
	case reason.Opset:
		return "convert the model to an opset that the provider takes"
	case reason.Type:
		return "cast to a type that the provider takes"
	case reason.Quantization:
		return "quantize again with types and scales that the provider takes"
	case reason.Rank:
		return "merge adjacent axes, so that the rank is lower"
	case reason.ConstantInput:
		return "make that input a constant: fold what computes it, and do not list initializers as inputs"
	case reason.Subgraph:
		return "make the condition or trip count constant so that the subgraph can be inlined, or export each branch as a model"
	case reason.Target:
		return "choose a device, chip or option (--ep-option KEY=VALUE) that takes it"
	case reason.Unknown:
		return "ask the real provider with --live"
	case replay.StopOp:
		return "cut the model before that operator"
	}
	return "write it in a form that the provider takes; `onnxtool compat` without a model lists the conditions"
}
