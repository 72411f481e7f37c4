package epcompat

import "github.com/onnxtool/onnxtool/graph"

// Evidence says how far an answer about a target can be trusted.
type Evidence string

// The kinds of evidence, the strongest first.
const (
	Measured   Evidence = "measured"   // checked against the real provider
	Documented Evidence = "documented" // from its source or manual
	Estimated  Evidence = "estimated"  // a closed compiler decides
)

// A Chip is a product that a profile knows. All is empty for a provider that tells none apart.
type Chip struct {
	Name       string   // such as "SM8635"; empty if the profile knows only generations
	Generation string   // such as "v73"
	Lacks      []string // what others of its generation have, such as "float16"
}

// An Answer is yes, no or not known.
type Answer string

// The answers.
const (
	Yes   Answer = "yes"
	No    Answer = "no"
	Maybe Answer = "maybe"
)

// A Placement is where a node runs.
type Placement string

// The placements.
const (
	OnEP    Placement = "ep"      // on the target's first provider
	OnCPU   Placement = "cpu"     // on a later one
	Removed Placement = "removed" // it costs nothing at run time
	Unknown Placement = "unknown"
)

// A Node is the fate of one node of the model.
type Node struct {
	Node *graph.Node
	// Placement is the worst of those of the results, if the node becomes others.
	Placement Placement
	// Becomes lists the operators that the runtime fuses, inlines or expands the node into, if any.
	Becomes []string
	// EP names the provider that runs the node, if that is known.
	EP string
	// Partition numbers the node's partition from 1, or is 0.
	Partition int
	// Reason says why the node is not on the provider.
	Reason string
	// ByDesign marks a node that the provider leaves to the CPU on purpose, and at no real cost.
	ByDesign bool
	// MACs counts multiply-accumulates, with 1 for any dim that is not fixed.
	MACs int64
	// Microseconds is its part of Time.Predicted, with the copies and changes of layout that it causes.
	Microseconds float64
	// Unpriced marks a node on the provider that the predicted time leaves out, as it has no price.
	Unpriced bool
}

// A Cause is one reason, with all the nodes that it applies to.
type Cause struct {
	Code    string // stable; docs/reference/compat.md lists them
	Op      string // the operator at fault, as the provider sees it; empty if no single one is
	Message string
	Remedy  string
	Advice  Advice // the remedy in parts
	Fatal   bool   // the model does not load
	// Mild marks a hazard that strikes only for data that most models never produce.
	Mild bool
	// ByDesign marks what the provider leaves to the CPU on purpose, and at no real cost.
	ByDesign bool
	Nodes    []*graph.Node
	// Origin is the node at the root of a missing shape, which may itself be taken; or nil.
	Origin *graph.Node
	// AddedNodes counts the affected nodes that the runtime made, and that stand for none of the model.
	AddedNodes int
	// Near has, if Nodes is empty, the model's nodes next to which the runtime adds those.
	Near []*graph.Node
	// MACs is the sum over Nodes.
	MACs int64
	// PartitionsLost estimates how many fewer partitions there would be without this cause.
	PartitionsLost int
}

// A Boundary is a tensor that crosses between the provider and the CPU.
type Boundary struct {
	Name  string
	Type  graph.Type
	Bytes int64 // -1 if the shape is not fixed
	ToCPU bool
	// Value is the model's tensor that is copied, though perhaps in another layout. It is nil
	// for one that exists only inside what the runtime makes of a node, such as a function's body.
	Value *graph.Value
}
