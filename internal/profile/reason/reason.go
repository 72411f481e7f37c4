// Package reason holds the stable codes with which a target refuses a node.
package reason

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
)

// The codes of refusals. They never change, and rewrite rules name those that they cure.
const (
	DynamicShape  = "dynamic-shape"  // a dim or a rank is not fixed
	NoBuilder     = "no-builder"     // a compiling provider does not know the operator
	NoKernel      = "no-kernel"      // a kernel provider does not know the operator
	Opset         = "opset"          // the operator is taken only at other versions
	Type          = "type"           // an element type
	Quantization  = "quantization"   // a quantized type, or how scales and zero points are laid out
	NoFloat16     = "no-float16"     // the chip computes only on quantized values
	Rank          = "rank"           // too many or too few axes
	Shape         = "shape"          // the sizes of dims: empty tensors, broadcasts
	ConstantInput = "constant-input" // an input must be constant
	InputValue    = "input-value"    // the value of a constant input
	Arity         = "arity"          // an optional input or output, or how many there are
	Attribute     = "attribute"      // the value of an attribute
	Subgraph      = "subgraph"       // something in the node's subgraphs
	Context       = "context"        // the nodes around this one
	Target        = "target"         // the device, the chip or an option of the provider
	GraphIO       = "graph-io"       // the provider leaves the graph's inputs or outputs to the CPU
	Unknown       = "unknown"        // the profile cannot tell
)

// The codes of the hazards that only measured ranges show.
const (
	Overflow  = "float16-overflow"  // values pass the range
	Underflow = "float16-underflow" // values vanish below it
	Headroom  = "float16-headroom"  // values come near its end
)

// A Reason says why a node is refused, fails or is at risk. The message names no node or value,
// so that equal causes have equal reasons.
type Reason struct {
	Code    string
	Message string
	Remedy  string       // may be empty
	Value   *graph.Value // the offending input or output; may be nil
	// ByDesign marks what the provider leaves to the CPU on purpose.
	ByDesign bool
	// Mild marks a hazard that strikes only for data that most models never produce.
	Mild bool
	// Spoils marks a refusal after which a provider that takes runs of nodes takes none of the graph.
	Spoils bool
}

// New returns a reason. The value may be nil.
func New(code string, value *graph.Value, format string, args ...any) *Reason {
	return &Reason{Code: code, Message: fmt.Sprintf(format, args...), Value: value}
}

// WithRemedy gives a new reason its remedy, and returns it.
func (r *Reason) WithRemedy(remedy string) *Reason {
	r.Remedy = remedy
	return r
}
