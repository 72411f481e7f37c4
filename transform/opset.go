package transform

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
)

// OpsetOptions adjust ConvertOpset.
type OpsetOptions struct {
	// StandardOnly writes quantization that the opset lacks, such as 16 bits before
	// opset 21, as arithmetic. By default it becomes ONNX Runtime's com.microsoft
	// QuantizeLinear and DequantizeLinear, which providers still take for quantized.
	StandardOnly bool
	// AnyRuntime converts for a runtime other than ONNX Runtime. By default a node that its CPU
	// provider runs keeps a form that it runs, and is a blocker if the opset has none.
	AnyRuntime bool
}

// An OpsetReport tells what ConvertOpset did beyond relabelling.
type OpsetReport struct {
	// Adapted counts, by operator, the nodes whose attributes or inputs changed,
	// and Expanded those that gave way to other operators.
	Adapted, Expanded map[string]int
	Inlined           []string // functions that could only be converted call by call
	Warnings          []Remark
}

// A BlockedError lists every node that an opset cannot express.
type BlockedError struct {
	Opset    int
	Blockers []Remark
}

func (e *BlockedError) Error() string {
	reasons := make([]string, len(e.Blockers))
	for i, b := range e.Blockers {
		reasons[i] = fmt.Sprintf("%s at %s: %s", b.Op, b.Nodes[0], b.Message)
	}
	return fmt.Sprintf("cannot convert to opset %d: %s", e.Opset, strings.Join(reasons, "; "))
}

// ConvertOpset moves m, with its subgraphs and functions, from any ai.onnx opset
// to one from 7 to 28, and gives it the lowest IR version that fits. The results
// stay the same for every input, up to rounding. If some node cannot be
// expressed, the error is a *BlockedError. After an error m is unchanged.
func ConvertOpset(m *graph.Model, version int, o OpsetOptions) (*OpsetReport, error) {
	e, err := newEditor(m)
	if err != nil {
		return nil, err
	}
	r, err := opset.Convert(e, version, opset.Options(o))
	if err != nil {
		return nil, err
	}
	if len(r.Blockers) > 0 {
		return nil, &BlockedError{version, groupRemarks(r.Blockers)}
	}
	return &OpsetReport{r.Adapted, r.Expanded, r.Inlined, groupRemarks(r.Warnings)}, nil
}

// ErrIRVersion reports an IR version that lacks something which the model uses.
var ErrIRVersion = opset.ErrIRVersion

// SetIRVersion changes the version of the file format. Constants stay constant:
// they leave the inputs on the way up from version 3, and join them on the way
// down. It returns the inputs that lose their say, as version 3 has no defaults.
func SetIRVersion(m *graph.Model, version int) (frozen []string, err error) {
	return opset.SetIRVersion(m, version)
}
