package quantize

import (
	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Result is a quantized model, and how good it is.
type Result struct {
	Model *graph.Model
	// Failure is nil, or says why the model should not be shipped.
	Failure   *Failure
	Precision Precision
	Choices   *Choices
	// Placement is predicted, or with Options.Verify the real provider's.
	Placement *epcompat.Report
	// Speedup has the predicted time, and what has been gained by forms that are as accurate. It is nil for a target without times, and for a pair.
	Speedup *fit.Speedup
	// Calibrated and HeldOut count the samples. If none is held out, Outputs is measured on the one that calibrated.
	Calibrated, HeldOut int
	// Outputs compares the model, with each node computed as it is written, with the original.
	Outputs []Output
	// Culprits lists the values of the original at which most of the error arises. With Options.Quick, only a poor result has them.
	Culprits []diff.Culprit
	// Verified is nil without Options.Verify.
	Verified *Verification
	// Weights counts the elements of the products' weights by their bits, and Activations those of the
	// activations that products read. Floats have 32.
	Weights, Activations map[int]int64
	// FloatNodes counts, by operator, the nodes that still compute on floats.
	FloatNodes map[string]int
	// Mask is the number that now hides scores from a Softmax, or 0 if none was softened.
	Mask     float64
	Warnings []string
}

// A Failure is a reason not to ship a result.
type Failure struct {
	// Code is "inaccurate", "min-sqnr", "will-not-load" or "provider".
	Code    string `json:"code"`
	Message string `json:"message"`
}

// An Output tells how near one output is to the original's. Padded positions are left out, and logits are centred.
type Output struct {
	Name  string
	Float bool // only such outputs are judged, unless there are none
	live.Accuracy
	// Resized counts the samples that were not compared, since the output's shape was another.
	Resized int
}

// A Verification is what the real provider computed, compared with the original on the CPU.
type Verification struct {
	Execution *live.Execution `json:"execution"`
	Outputs   []Output        `json:"outputs"`
}

func (r *Result) count(l *qdq.Layout, plan qdq.Plan) {
	r.Weights, r.Activations, r.FloatNodes = map[int]int64{}, map[int]int64{}, map[string]int{}
	for n := range l.Editor.Model.Graph().AllNodes() {
		s, bits := l.StepAt(n), qdq.Float
		if s != nil {
			bits = l.Bits(plan, s)
		}
		if bits == qdq.Float && l.Editor.Elem(n.Input(0)) == tensorvalue.Float32 && !ops.Moves(n) && !ops.IsCast(n) && !n.Is("Shape", "Size") {
			r.FloatNodes[query.OpName(n)]++
		}
		if s == nil || !ops.IsWeighted(n) {
			continue
		}
		for i, v := range n.Inputs()[:2] {
			if i == 1 && s.HasWeights() {
				r.Weights[l.WeightBits(plan, s)] += int64(l.Elements(v))
			} else if v.Constant() == nil {
				r.Activations[bits] += int64(l.Elements(v))
			}
		}
	}
}
