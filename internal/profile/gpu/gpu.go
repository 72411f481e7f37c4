// Package gpu holds what the profiles of CUDA, DirectML and WebGPU cannot say as data.
package gpu

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// Dialect returns the predicates that these profiles name.
func Dialect() unit.Dialect {
	return unit.Dialect{
		Name: "gpu",
		Predicates: []unit.Predicate{
			{Name: "default-activations", Doc: "the default activations", Check: defaultActivations},
			{Name: "no-ellipsis", Doc: "an equation without an ellipsis", Check: noEllipsis},
			{Name: "symmetric-pads", Doc: "the same pads at both ends of an axis", Check: symmetricPads},
			{Name: "webgpu-not-forced", Doc: "not named in forceCpuNodeNames", Check: notForced},
		},
	}
}

func defaultActivations(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	usual := []string{"Tanh"}
	switch u.Node.Op() {
	case "GRU":
		usual = []string{"Sigmoid", "Tanh"}
	case "LSTM":
		usual = []string{"Sigmoid", "Tanh", "Tanh"}
	}
	for i, name := range u.Node.Attr("activations").Texts() {
		if !strings.EqualFold(name, usual[i%len(usual)]) {
			return reason.New(reason.Attribute, nil, "activations must be %s", strings.Join(usual, ", "))
		}
	}
	return nil
}

func noEllipsis(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	if !strings.Contains(ops.String(u.Node, "equation"), ".") {
		return nil
	}
	return reason.New(reason.Attribute, nil, "the equation has an ellipsis").
		WithRemedy("give each axis a letter")
}

func symmetricPads(_ *unit.Graph, u *unit.Unit) *reason.Reason {
	pads := ops.Ints(u.Node, "pads")
	if slices.Equal(pads[:len(pads)/2], pads[len(pads)/2:]) {
		return nil
	}
	return reason.New(reason.Attribute, nil, "pads is %v; it must be the same at both ends of each axis", pads)
}

func notForced(g *unit.Graph, u *unit.Unit) *reason.Reason {
	for name := range strings.SplitSeq(g.Options["forceCpuNodeNames"], "\n") {
		if name != "" && name == u.Node.Name() {
			return &reason.Reason{Code: reason.Target, Message: "the option forceCpuNodeNames names it", Remedy: "take it off that list"}
		}
	}
	return nil
}
