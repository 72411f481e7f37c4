package check

var structureRules = []*Rule{
	&undefinedValue, &undefinedOutput, &duplicateValue, &emptyName, &cycle, &outerOutput, &missingType, &invalidType,
	&unlistedInitializer, &initializerMismatch, &deviceAnnotation, &unsortedNodes, &shadowedName, &duplicateNodeName, &missingShape,
	&initializerAsInput, &noOutputs, &deadNode, &unusedInitializer, &unusedInput, &unnamedGraph,
}

var (
	undefinedValue = Rule{"undefined-value", Error, "A node reads a value that nothing defines",
		"No input, initializer or node of this graph or an enclosing one has the name. Usually a node was deleted or a value renamed in one place only.",
		"correct the name, or restore what defined it"}
	undefinedOutput = Rule{"undefined-output", Error, "Nothing produces an output of a graph",
		"The graph promises a value that no input, initializer or node provides.",
		"correct the name, or remove the output"}
	duplicateValue = Rule{"duplicate-value", Error, "A name is defined twice",
		"Each value is assigned once, and a subgraph's nodes may not reuse a name that is visible from outside. Merging graphs without a prefix causes this.",
		"rename one of the two, together with its readers"}
	emptyName = Rule{"empty-name", Error, "An input, output or initializer of a graph has no name",
		"The empty name stands for an omitted optional input, so nothing can refer to this value.",
		"give it a name"}
	cycle = Rule{"cycle", Error, "A node depends on its own result",
		"No order can run such nodes. It often follows from pointing every reader of a value at a node that itself reads it.",
		"rewire one input on the cycle; repeated work belongs in a Loop"}
	outerOutput = Rule{"outer-output", Error, "A subgraph returns a value of an enclosing graph",
		"A subgraph may read outer values, but must produce its own outputs. ONNX Runtime refuses the model.",
		"pass the value through an Identity node in the subgraph"}
	missingType = Rule{"missing-type", Error, "An input or output of the model has no type",
		"A caller cannot know what to feed or to expect. Only the inputs and outputs of subgraphs and functions may go without.",
		"declare the value's type"}
	invalidType = Rule{"invalid-type", Error, "An element type is absent or is none of ONNX's",
		"The type code is 0 or unknown, in a declaration, a tensor or an attribute such as Cast's to.",
		"use one of the codes of TensorProto.DataType"}
	unlistedInitializer = Rule{"unlisted-initializer", Error, "Before IR version 4, an initializer is not an input",
		"Until IR version 4 every initializer is also listed as an input. Tools that add weights to old models forget this.",
		"raise ir_version to 4 or more, or list the initializer as an input"}
	initializerMismatch = Rule{"initializer-mismatch", Error, "An initializer contradicts its declaration",
		"The value is declared with one type or shape and its initializer has another. ONNX Runtime refuses the model.",
		"make the declaration agree with the tensor"}
	deviceAnnotation = Rule{"device-annotation", Error, "A multi-device annotation refers to something that does not exist",
		"A node names a configuration of the model, and shards only its own inputs and outputs. A tool that renames values without these causes this.",
		"correct the name, or remove the annotation"}
	unsortedNodes = Rule{"unsorted-nodes", Warning, "A node is stored before the producer of its input",
		"ONNX demands topological order. ONNX Runtime sorts the nodes itself; ONNX's checker and many converters refuse the model.",
		"run `onnxtool simplify`, which sorts them"}
	shadowedName = Rule{"shadowed-name", Warning, "A subgraph's input or initializer hides an outer value",
		"ONNX forbids this, though its checker and ONNX Runtime let it pass. Tools that inline subgraphs often bind the wrong value.",
		"rename the inner value"}
	duplicateNodeName = Rule{"duplicate-node-name", Warning, "Two nodes of a graph have the same name",
		"ONNX's checker allows this, but ONNX Runtime refuses to load the model.",
		"make the names unique, or clear them"}
	missingShape = Rule{"missing-shape", Warning, "An input or output of the model has no shape",
		"ONNX's checker demands at least a rank. Without one little can be inferred, and accelerators refuse the nodes that follow.",
		"declare the shape, with a name for each dim that varies"}
	initializerAsInput = Rule{"initializer-as-input", Warning, "Initializers are also listed as inputs",
		"From IR version 4 a caller may override them, so they are not constants: runtimes cannot fold or fuse them, and accelerators refuse them as weights.",
		"unless callers override them, run `onnxtool simplify --freeze`, or export without them (in PyTorch, keep_initializers_as_inputs=False)"}
	noOutputs = Rule{"no-outputs", Warning, "The model has no outputs",
		"Nothing can be asked of the model, and optimizers remove all its nodes.",
		"list the results as outputs of the graph"}
	deadNode = Rule{"dead-node", Warning, "Nothing uses a node's results",
		"ONNX Runtime still runs the node and those that feed it, and they can split an accelerator's partition. It may also be a sign of a lost edge.",
		"run `onnxtool simplify`, or make the result an output"}
	unusedInitializer = Rule{"unused-initializer", Warning, "Nothing reads an initializer",
		"It takes up room in the file, and ONNX Runtime warns about it at every load.",
		"run `onnxtool simplify`"}
	unusedInput = Rule{"unused-input", Info, "Nothing reads an input of the model",
		"Callers must still feed it. An exporter may have traced its value into a constant.",
		"remove the input, or export again if it should matter"}
	unnamedGraph = Rule{"unnamed-graph", Info, "A graph has no name",
		"ONNX's checker refuses the model; runtimes do not mind.",
		"give the graph a name"}
)
