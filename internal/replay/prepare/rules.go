package prepare

import "github.com/onnxtool/onnxtool/graph"

// applyRules offers a node to the runtime's rewrite rules for its operator, in their order.
func (r *replay) applyRules(n *graph.Node) {
	if n.Domain() == mlDomain && n.Op() == "LabelEncoder" {
		r.fuseLabelEncoders(n)
	}
	if n.Domain() != "" {
		return
	}
	switch n.Op() {
	case "Identity":
		r.eliminateIdentity(n)
	case "Slice":
		r.bypassIf(n, r.slicesNothing)
	case "Unsqueeze":
		r.eliminateUnsqueeze(n)
	case "Dropout":
		r.bypassIf(n, func(n *graph.Node) bool { return r.knows(n, "Dropout", 13) })
	case "Expand":
		r.bypassIf(n, r.expandsNothing)
	case "Cast":
		r.bypassIf(n, r.castsNothing)
		r.bypassIf(n, r.feedsOnlyShapes)
	case "Add", "Sub", "Mul":
		r.bypassIf(n, r.hasNeutralOperand)
	case "Div":
		r.bypassIf(n, r.hasNeutralOperand)
		r.fuseDivMul(n)
	case "Relu":
		r.fuseReluClip(n)
	case "Gemm":
		r.fuseGemmSum(n)
		r.fuseGemmTranspose(n)
	case "Where":
		r.fuseNotWhere(n)
	case "Conv":
		r.fuseConvAdd(n)
		r.fuseConvMul(n)
		r.fuseConvNorm(n)
	case "ConvTranspose":
		r.fuseConvNorm(n)
	case "Pad":
		r.fusePad(n)
	case "MatMul":
		r.fuseMatMulNorm(n)
	}
}

func (r *replay) bypassIf(n *graph.Node, needless func(*graph.Node) bool) {
	if !n.Removed() && needless(n) {
		r.bypass(n)
	}
}
