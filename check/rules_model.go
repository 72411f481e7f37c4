package check

var modelRules = []*Rule{
	&missingIRVersion, &missingOpset, &irVersionTooNew, &opsetTooNew, &opsetTooOld,
	&missingVendorOpset, &duplicateOpset, &duplicateMetadata, &irVersionTooOld,
}

var (
	missingIRVersion = Rule{"missing-ir-version", Error, "The model states no IR version",
		"The IR version says how to read the file. Runtimes refuse a model without one.",
		"set ir_version to the one that goes with the model's opset"}
	missingOpset = Rule{"missing-opset", Error, "A node's domain is not imported",
		"The imported opset picks the version of each operator. Without it a node has no meaning. A function has imports of its own.",
		"add the domain, with a version of 1 or more, to opset_import"}
	irVersionTooNew = Rule{"ir-version-too-new", Warning, "The IR version is newer than current runtimes take",
		"ONNX Runtime refuses a file whose IR version it does not know, even if no new feature is used. The onnx package stamps its newest version by default.",
		"set ir_version to the lowest that goes with the model's opset"}
	opsetTooNew = Rule{"opset-too-new", Warning, "An opset is newer than current runtimes take",
		"Runtimes follow ONNX by a release or two, and refuse an opset that they do not know.",
		"export at an older opset, or run `onnxtool convert --opset N`"}
	opsetTooOld = Rule{"opset-too-old", Warning, "The opset is older than 7",
		"ONNX Runtime has no kernels for most operators before opset 7, when broadcasting changed.",
		"export at a newer opset, or run `onnxtool convert --opset N`"}
	missingVendorOpset = Rule{"missing-vendor-opset", Warning, "One of ONNX Runtime's domains is used but not imported",
		"ONNX Runtime's transformer optimizer writes such files, and ONNX Runtime loads them. Other tools refuse them.",
		"add the domain to opset_import"}
	duplicateOpset = Rule{"duplicate-opset", Warning, "A domain is imported at two versions",
		"Tools differ in which of the two they use, and so in what the nodes mean.",
		"keep one import of the domain"}
	duplicateMetadata = Rule{"duplicate-metadata", Warning, "A metadata key occurs twice",
		"ONNX's checker refuses the model, and ONNX Runtime keeps only one of the values.",
		"keep one entry for the key"}
	irVersionTooOld = Rule{"ir-version-too-old", Info, "The IR version is older than the model's opset or features",
		"Runtimes tolerate this, but a tool that trusts the IR version may drop or misread what came later.",
		"raise ir_version"}
)
