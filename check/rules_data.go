package check

var dataRules = []*Rule{&tensorSize, &sparseTensor, &dataMissing, &dataRefused, &dataUnportable, &dataChecksum, &nonFinite}

const resave = "write the model again with `onnxtool convert`"

var (
	tensorSize = Rule{"tensor-size", Error, "A tensor's data disagrees with its shape and type",
		"The data is short, long or in the wrong field, a dim is negative, or the range lies outside the data file. Changing a type without converting the bytes causes this, as does a broken download.",
		"make the dims, type and data agree, or fetch the files again"}
	sparseTensor = Rule{"sparse-tensor", Error, "A sparse tensor is malformed",
		"Its values must be a vector, with an int64 index for each, in ascending order and within the shape.",
		"correct the indices, or store the tensor dense"}
	dataMissing = Rule{"data-missing", Error, "A file of external data, or a compiled part, is missing",
		"The weights, or the compiled part of an EPContext node, lie in a file beside the model, under the name that the model records. It was not copied along, was renamed, or is a Git LFS pointer.",
		"put the data file beside the model, under the recorded name"}
	dataRefused = Rule{"data-refused", Error, "External data lies where a model may not read, or has entries that ONNX Runtime refuses",
		"A location must be a relative path to a regular file within the model's folder, or a model could read any file of the machine. ONNX Runtime also refuses keys that it does not know, such as basepath, and numbers with a sign or a space.",
		"move the data into the model's folder and correct the location"}
	dataUnportable = Rule{"data-unportable", Warning, "Python's onnx refuses external data that ONNX Runtime loads",
		"It reads no file that is a symbolic link, has a second hard link or has two dots in a row in its name. It takes a length of 0 literally, and no length for the rest of the file.",
		resave}
	dataChecksum = Rule{"data-checksum", Error, "A data file does not have the checksum that the model states (with --weights)",
		"The file is damaged, or belongs to another export of the model. Runtimes do not look, and run on the wrong weights.",
		"copy or download the model and its data again"}
	nonFinite = Rule{"non-finite", Warning, "A weight holds NaN or infinity (with --weights)",
		"It spreads to every result that depends on it. Diverged training and overflow in a conversion to float16 cause this. A single infinity, or a mask of zeros and infinities, is taken as meant.",
		"export from a sound checkpoint, or keep the tensor in float32"}
)
