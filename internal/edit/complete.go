package edit

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// complete adds what the opset demands of a node where other opsets imply it, or have it under another name.
func (b Builder) complete(spec *graph.NodeSpec, outputs int) {
	if spec.Domain != "" {
		return
	}
	switch opset := b.Opset(); {
	case spec.Op == "Split" && opset >= 18 && len(spec.Inputs) == 1 && query.Attribute(spec.Attrs, "num_outputs") == nil:
		spec.Attrs = append(spec.Attrs, graph.IntAttr("num_outputs", int64(outputs)))
	case spec.Op == "TopK" && opset >= 10 && len(spec.Inputs) == 1:
		if k := query.Attribute(spec.Attrs, "k"); k != nil && k.Ref() == "" {
			spec.Inputs = append(spec.Inputs, b.Ints(k.Int()))
			spec.Attrs = slices.DeleteFunc(spec.Attrs, func(a *graph.Attribute) bool { return a == k })
		}
	case spec.Op == "Resize" && (opset == 11 || opset == 12) && len(spec.Inputs) > 2:
		for i := 1; i <= 2; i++ { // roi and scales
			if spec.Inputs[i] == nil {
				spec.Inputs[i] = b.Const(tensorvalue.Vector[float32]())
			}
		}
	}
}
