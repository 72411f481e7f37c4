package reason

// The codes to which a missing shape is traced. One that comes from the inputs keeps DynamicShape.
const (
	DataDependent = "data-dependent-shape" // a node's output has a size that depends on the data
	InferenceGap  = "shape-inference-gap"  // the shape is fixed, but ONNX Runtime cannot infer it
	UnknownShape  = "unknown-shape"        // nothing tells the shape
)
