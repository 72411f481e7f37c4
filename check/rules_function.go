package check

var functionRules = []*Rule{&recursiveFunction, &functionExpansion, &duplicateFunction, &attributeReference, &functionOpset, &unusedFunction}

var (
	recursiveFunction = Rule{"recursive-function", Error, "A function calls itself, directly or through others",
		"Runtimes inline functions, which would never end.",
		"express the repetition as a Loop"}
	functionExpansion = Rule{"function-expansion", Warning, "Calls of functions nest or multiply beyond reason",
		"Runtimes inline every call, and would run out of memory. onnxtool does not follow such calls, so it checks no shapes in them.",
		"express the repetition as a Loop"}
	duplicateFunction = Rule{"duplicate-function", Error, "Two functions have the same domain, name and overload",
		"A call cannot say which of them it means. Merging models causes this.",
		"remove or rename one of them"}
	attributeReference = Rule{"attribute-reference", Error, "An attribute refers to one that does not exist",
		"Only a node in a function may refer to an attribute, and only to one that the function declares.",
		"declare the attribute on the function, or give a value in place of the reference"}
	functionOpset = Rule{"function-opset", Error, "An operator differs between a function's opset and the model's",
		"An inlined node takes the model's opset, so the two must pick the same version of each operator that the function uses.",
		"convert the function to the model's opset"}
	unusedFunction = Rule{"unused-function", Info, "Nothing calls a function",
		"It takes up room, and its types and shapes cannot be checked.",
		"run `onnxtool simplify`"}
)
