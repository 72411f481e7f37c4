package check

var dataRules = []*Rule{&tensorSize, &sparseTensor, &dataMissing, &dataRefused, &dataChecksum, &nonFinite}

var (
	tensorSize = Rule{"tensor-size", Error, "A tensor's data disagrees with its shape and type",
		"The data is short, long or in the wrong field, a dim is negative, or the range lies outside the data file. Changing a type without converting the bytes causes this, as does a broken download.",
		"make the dims, type and data agree, or fetch the files again"}
	sparseTensor = Rule{"sparse-tensor", Error, "A sparse tensor is malformed",
		"Its values must be a vector, with an int64 index for each, in ascending order and within the shape.",
		"correct the indices, or store the tensor dense"}
	dataMissing = Rule{"data-missing", Error, "A file of external data is missing",
		"The weights lie in a file beside the model, under the name that the model records. It was not copied along, was renamed, or is a Git LFS pointer.",
		"put the data file beside the model, under the recorded name"}
	dataRefused = Rule{"data-refused", Error, "External data lies where a model may not read",
		"A location must be a relative path to a regular file within the model's folder, or a model could read any file of the machine.",
		"move the data into the model's folder and correct the location"}
	dataChecksum = Rule{"data-checksum", Error, "A data file does not have the checksum that the model states (with --weights)",
		"The file is damaged, or belongs to another export of the model. Runtimes do not look, and run on the wrong weights.",
		"copy or download the model and its data again"}
	nonFinite = Rule{"non-finite", Warning, "A weight holds NaN or infinity (with --weights)",
		"It spreads to every result that depends on it. Diverged training and overflow in a conversion to float16 cause this. A single infinity, or a mask of zeros and infinities, is taken as meant.",
		"export from a sound checkpoint, or keep the tensor in float32"}
)
