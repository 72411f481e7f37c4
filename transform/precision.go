package transform

import (
	"errors"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/pass/precision"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// PrecisionOptions adjust ConvertPrecision. With the zero value, inputs and outputs keep their types.
type PrecisionOptions struct {
	// Interface converts the model's inputs and outputs too, apart from outputs that may not fit.
	Interface bool
	// KeepOps names operators ("Op" or "domain::Op"), and KeepNodes names nodes
	// (by path or unique name), that stay as they are, with all that they hold or call.
	KeepOps, KeepNodes []string
	// Ranges, if not nil, is what MeasureRanges of package live found for this very model. Values that do not fit
	// float16 are then scaled by powers of two, or else stay in float32. It has no effect on the other types.
	Ranges infer.Ranges
}

// A PrecisionReport tells what ConvertPrecision did, and what it left.
type PrecisionReport struct {
	To             tensorvalue.Type
	Nodes, Tensors int      // that were converted
	Casts          int      // that were added
	Rescaled       int      // values that were given a factor, as Ranges called for
	KeptDefaults   int      // initializers that were not converted because they are inputs too
	Kept           []Remark // why nodes were not converted
	OutOfRange     []OutOfRange
}

// OutOfRange describes a constant with numbers that the new type cannot hold.
type OutOfRange struct {
	Tensor  string
	Count   int64   // of such numbers
	Extreme float64 // the farthest out
	// Outcome is "clamped" for a mask or a bound that acts the same as the largest finite number;
	// "raised" for the epsilon of a normalization; and otherwise "kept": the tensor stays
	// in its type, and so do the nodes whose values depend on its scale.
	Outcome string
}

// ConvertPrecision makes m compute in float16, bfloat16 or float32 wherever it
// used another of the three and the operator's type constraints allow. It leaves
// the nodes whose values the model shows not to fit: those around constants out of
// the range, integers, and stretches cast to float32. Casts join the parts that differ.
// A weight is converted when it is read or saved, so memory
// is bounded by the largest one. After an error that is not about the options, m
// computes what it did, but its functions may have been inlined.
func ConvertPrecision(m *graph.Model, to tensorvalue.Type, o PrecisionOptions) (*PrecisionReport, error) {
	if query.IsTrainable(m) {
		return nil, errors.New("the model has training_info, whose updates would not follow; export it for inference")
	}
	keep, err := keptNodes(m, o)
	if err != nil {
		return nil, err
	}
	original := m.Clone()
	measured := o.Ranges != nil && to == tensorvalue.Float16
	if measured && len(o.KeepOps)+len(o.KeepNodes) == 0 { // what is kept may be a call
		if err := inlineIfUnfit(m, o.Ranges); err != nil {
			return nil, err
		}
		original = m.Clone()
	}
	e, err := newEditor(m)
	if err != nil {
		return nil, err
	}
	options, rescaled := precision.Options{To: to, Interface: o.Interface, Keep: keep}, 0
	if measured {
		if rescaled, options.Measured, err = fitHalves(e, o.Ranges, keep); err != nil {
			return nil, err
		}
	}
	r, err := precision.Convert(e, options)
	if err != nil {
		return nil, err
	}
	kept := make([]opset.Remark, len(r.Kept))
	for i, k := range r.Kept {
		kept[i] = opset.Remark{Op: query.OpName(k.Node), Text: k.Reason}
		if n := original.NodeByID(k.Node.ID()); n != nil {
			kept[i].Node = n.Path()
		} else if calls := e.Origins(k.Node); len(calls) > 0 {
			kept[i].Node = original.NodeByID(calls[0]).Path()
		}
	}
	report := &PrecisionReport{To: to, Nodes: r.Nodes, Tensors: r.Tensors, Casts: r.Casts, Rescaled: rescaled, KeptDefaults: r.Defaults, Kept: groupRemarks(kept)}
	outcomes := map[precision.Outcome]string{precision.Unconverted: "kept", precision.Clamped: "clamped", precision.Raised: "raised"}
	for _, misfit := range r.Misfits {
		report.OutOfRange = append(report.OutOfRange, OutOfRange{misfit.Name, misfit.Count, float64(misfit.Extreme), outcomes[misfit.Outcome]})
	}
	if to == tensorvalue.BFloat16 && m.IRVersion() < 4 {
		_, err = opset.SetIRVersion(m, opset.LowestIRVersion(m))
	}
	return report, err
}

// keptNodes resolves the options' names. An operator need not be in the model, so that one list serves many, but it must exist.
func keptNodes(m *graph.Model, o PrecisionOptions) (func(*graph.Node) bool, error) {
	used := slices.Sorted(maps.Keys(countOps(m)))
	for _, op := range o.KeepOps {
		domain, name := query.SplitOpName(op)
		if !slices.Contains(used, op) && schema.Versions(domain, name) == nil {
			return nil, errors.New(suggest.Unknown("operator", op, used))
		}
	}
	named := map[*graph.Node]bool{}
	for _, name := range o.KeepNodes {
		n, err := m.FindNode(name)
		if err != nil {
			return nil, err
		}
		named[n] = true
	}
	return func(n *graph.Node) bool { return named[n] || slices.Contains(o.KeepOps, query.OpName(n)) }, nil
}
