package reason

// The codes for forms that mean the same as others which the provider reads rightly.
const (
	ScaleShape    = "scale-shape"    // the shape of a scale or zero point
	OuterConstant = "outer-constant" // a subgraph reads a constant of an outer graph
)
