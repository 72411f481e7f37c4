package check

var operatorRules = []*Rule{
	&unknownOperator, &removedOperator, &inputCount, &outputCount, &missingAttribute, &unknownAttribute,
	&duplicateAttribute, &attributeKind, &attributeValue, &unsupportedType, &typeMismatch, &shapeMismatch, &inputValue,
	&subgraphSignature, &declaredType, &declaredShape, &staleValueInfo, &qdqMismatch, &badScale, &runtimeOperator,
	&vendorAttribute, &customOperator,
}

var (
	unknownOperator = Rule{"unknown-operator", Error, "An operator does not exist at the imported opset",
		"The name is misspelt, belongs to another domain, or came with a later opset. Changing the opset number without converting the nodes causes this.",
		"correct the operator's name or domain"}
	removedOperator = Rule{"removed-operator", Error, "An operator is withdrawn at the imported opset",
		"ONNX has deprecated the operator, and runtimes refuse it from that opset on.",
		"use the operator that replaces it, or import an older opset"}
	inputCount = Rule{"input-count", Error, "A node has too many inputs, or lacks a required one",
		"Many attributes have become inputs over the opsets, so a node written for one opset has the wrong count at another.",
		"give the inputs that the operator has at this opset"}
	outputCount = Rule{"output-count", Error, "A node has too many outputs, or lacks a required one",
		"Only optional outputs may be left out or have an empty name.",
		"give the outputs that the operator has at this opset"}
	missingAttribute = Rule{"missing-attribute", Error, "A required attribute is absent",
		"The attribute has no default, so the node has no meaning without it.",
		"add the attribute"}
	unknownAttribute = Rule{"unknown-attribute", Error, "A node has an attribute that its operator lacks",
		"Runtimes refuse it. It is misspelt, or belongs to another version of the operator.",
		"remove the attribute, or correct its name"}
	duplicateAttribute = Rule{"duplicate-attribute", Error, "A node has two attributes of one name",
		"Tools differ in which they use. Appending an attribute in place of replacing it causes this.",
		"keep one of them"}
	attributeKind = Rule{"attribute-kind", Error, "An attribute is of the wrong kind, or lacks its name or value",
		"Kinds are never converted: an INT is not a FLOAT, nor a list of one. Python's helpers pick the kind from the value, so 1 and 1.0 differ.",
		"store the attribute as the kind that the operator wants"}
	attributeValue = Rule{"attribute-value", Error, "An attribute's value or length is not allowed",
		"It is out of range, is not among the choices, or does not fit the rank of the input. ONNX's checker misses most of these, and they fail at load or at run time.",
		"correct the attribute"}
	unsupportedType = Rule{"unsupported-type", Error, "An operator does not take a type at the imported opset",
		"Each version of an operator lists the types that it takes. Later opsets often add some.",
		"cast the value to a type that the operator takes"}
	typeMismatch = Rule{"type-mismatch", Error, "Values that must share a type do not",
		"ONNX never converts types by itself. A partial conversion to float16 is the usual cause.",
		"cast one of the values to the other's type"}
	shapeMismatch = Rule{"shape-mismatch", Error, "The shapes of a node's inputs do not fit",
		"The node fails whenever it runs. Editing an input's shape causes this when a constant further on still holds the old size.",
		"correct the node's inputs; `onnxtool inspect --nodes` shows where their shapes come from"}
	inputValue = Rule{"input-value", Error, "A constant input holds a value that the operator refuses",
		"An index or a ratio is out of range, a count is negative, or an integer divisor is zero. The node fails whenever it runs.",
		"correct the constant"}
	subgraphSignature = Rule{"subgraph-signature", Error, "A subgraph's inputs or outputs do not fit its node",
		"The branches of an If, and the bodies of Loop, Scan and SequenceMap, match the node's values by position, in number and in type.",
		"make the subgraph's inputs and outputs match the node's"}
	declaredType = Rule{"declared-type", Error, "A value is declared with another type than it has",
		"ONNX Runtime refuses the model. Converting a model's precision without its declarations causes this.",
		"correct the declaration, or cast the value"}
	declaredShape = Rule{"declared-shape", Error, "An output is declared with another shape than it has",
		"Callers that trust the declaration allocate the wrong buffer. Editing an input's shape and not the outputs' causes this.",
		"declare the shape that the graph computes"}
	staleValueInfo = Rule{"stale-value-info", Warning, "A value_info entry is out of date",
		"It contradicts the computed shape, or names no value. Runtimes plan memory and fuse nodes by these entries.",
		"remove the entry; value_info is optional"}
	qdqMismatch = Rule{"qdq-mismatch", Warning, "A DequantizeLinear does not undo the QuantizeLinear before it",
		"With another scale, zero point or axis the pair changes the values, and runtimes cannot treat it as one quantized edge.",
		"give both nodes the same scale, zero point and axis"}
	badScale = Rule{"bad-scale", Warning, "A quantization scale is zero or not finite",
		"Quantizing divides by the scale, and accelerators refuse such a one. Calibrating on a tensor that never varies, or that overflows, causes this.",
		"calibrate again with representative data, or leave this tensor unquantized"}
	runtimeOperator = Rule{"runtime-operator", Warning, "An operator in the default domain is ONNX Runtime's own",
		"ONNX does not define it at this opset. ONNX Runtime or one of its providers runs it; other tools refuse the model.",
		"to use other runtimes, export without ONNX Runtime's optimizations"}
	vendorAttribute = Rule{"vendor-attribute", Warning, "One of ONNX Runtime's operators has an unknown attribute",
		"These operators gain attributes without a new version. A release that lacks the attribute refuses the model.",
		"run the model on the release of ONNX Runtime that it was made for"}
	customOperator = Rule{"custom-operator", Info, "An operator is neither ONNX's, ONNX Runtime's nor one of the model's functions",
		"The runtime needs a library that implements it. Its nodes are not checked, and what depends on their results only in part.",
		"register the library that implements the operator"}
)
