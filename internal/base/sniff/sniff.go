// Package sniff names files that people mistake for ONNX models.
//
// ONNX has no magic number, so a wrong file otherwise fails with a message
// about protobuf that helps nobody.
package sniff

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// HeadSize is how many of a file's first bytes the functions here look at.
const HeadSize = 512

// An Error says what a file is, instead of a model, and what to do about it.
type Error struct {
	What   string // such as "a Git LFS pointer"
	Remedy string
}

func (e *Error) Error() string {
	return fmt.Sprintf("this is %s, not an ONNX model; %s", e.What, e.Remedy)
}

const (
	exportRemedy  = "export the model to ONNX first (torch.onnx.export, or optimum-cli export onnx)"
	tf2onnxRemedy = "convert it with tf2onnx"
	unpackRemedy  = "unpack it and give the .onnx file inside"
	lfsMagic      = "version https://git-lfs"
)

// signatures lists formats with fixed bytes at a fixed offset.
var signatures = [...]struct {
	offset       int
	magic        string
	what, remedy string
}{
	{0, lfsMagic, "a Git LFS pointer", `fetch the real file with "git lfs pull"`},
	{0, "/annex/objects/", "a git-annex pointer", `fetch the real file with "git annex get"`},
	{0, "GGUF", "a GGUF file (llama.cpp)", "look for an ONNX export of the same model"},
	{4, "ORTM", "ONNX Runtime's own optimised format (.ort)", "use the .onnx file that it was made from"},
	{4, "TFL3", "a TensorFlow Lite (TFLite) model", tf2onnxRemedy + " --tflite"},
	{4, "ET12", "an ExecuTorch program", exportRemedy},
	{0, "\x89HDF\r\n\x1a\n", "an HDF5 file, such as a Keras model", tf2onnxRemedy},
	{0, "\x93NUMPY", "a NumPy array (.npy)", "give the .onnx file"},
	{0, "ftrt", "a TensorRT engine", "use the .onnx file that it was built from"},
	{0, "\x1f\x8b\x08", "a gzip archive", unpackRemedy},
	{0, "\xfd7zXZ\x00", "an xz archive", unpackRemedy},
	{0, "\x28\xb5\x2f\xfd", "a Zstandard archive", unpackRemedy},
	{0, "7z\xbc\xaf\x27\x1c", "a 7z archive", unpackRemedy},
	{0, "Rar!\x1a\x07", "a RAR archive", unpackRemedy},
	{4, "1AY&SY", "a bzip2 archive", unpackRemedy},
	{257, "ustar\x0000", "a tar archive", unpackRemedy},
	{257, "ustar  \x00", "a tar archive", unpackRemedy},
	{0, "\x89PNG\r\n", "a PNG image", "give the .onnx file"},
	{0, "\xff\xd8\xff", "a JPEG image", "give the .onnx file"},
	{0, "%PDF-", "a PDF document", "give the .onnx file"},
	{0, "\x7fELF", "a program or shared library (ELF)", "give the .onnx file"},
}

// NotAModel returns an *Error if head, the start of a file of the given size,
// shows that the file is a model in none of ONNX's serialisations. It returns
// nil if the file may be one.
func NotAModel(head []byte, size int64) error {
	if size == 0 {
		return &Error{"an empty file", "download or export the model again"}
	}
	if IsBinaryModel(head) && !isSafetensors(head, size) {
		return nil // what follows is the model's own text and weights, which may look like anything
	}
	head = head[:min(len(head), HeadSize)]
	for _, s := range signatures {
		if s.offset < len(head) && bytes.HasPrefix(head[s.offset:], []byte(s.magic)) {
			return &Error{s.what, s.remedy}
		}
	}
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")), bytes.HasPrefix(head, []byte("PK\x05\x06")):
		return zipContents(head)
	case isSafetensors(head, size):
		return &Error{"a safetensors file (weights with no graph)", exportRemedy}
	case len(head) > 2 && head[0] == 0x80 && head[1] >= 2 && head[1] <= 5:
		return &Error{"a Python pickle, such as an old PyTorch checkpoint", exportRemedy}
	case len(head) > 0 && len(bytes.Trim(head, "\x00")) == 0:
		return &Error{"a run of zeros (as in an unfinished download)", "download the model again"}
	}
	return markup(head)
}

// IsBinaryModel reports whether head starts with an IR version, as nearly
// every binary model does.
func IsBinaryModel(head []byte) bool {
	return len(head) >= 2 && head[0] == 0x08 && head[1] > 0 && head[1] < 0x20
}

// IsLFSPointer reports whether head is the start of a Git LFS pointer, which
// can also stand in for a model's external data file.
func IsLFSPointer(head []byte) bool { return bytes.HasPrefix(head, []byte(lfsMagic)) }

// zipContents tells the kinds of zip file apart by their first member's name.
func zipContents(head []byte) error {
	switch {
	case bytes.Contains(head, []byte("data.pkl")), bytes.Contains(head, []byte("/data/")):
		return &Error{"a PyTorch checkpoint (a zip archive)", exportRemedy}
	case bytes.Contains(head, []byte("keras_version")):
		return &Error{"a Keras model (a zip archive)", `export it with model.export(path, format="onnx")`}
	}
	return &Error{"a zip archive", unpackRemedy}
}

// isSafetensors looks for a length and then a JSON object of that length.
func isSafetensors(head []byte, size int64) bool {
	return len(head) > 8 && head[8] == '{' && binary.LittleEndian.Uint64(head) <= uint64(max(size, 1<<27))
}

// markup names web pages and XML. ONNX's text syntax also starts with '<', but
// never with one of these words.
func markup(head []byte) error {
	text := bytes.ToLower(bytes.TrimLeft(head, "\ufeff \t\r\n"))
	starts := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	switch {
	case starts("<!doctype html"), starts("<html"), starts("<head"), starts("<body"), starts("<!--"):
		return &Error{"an HTML page", `download the raw file (on Hugging Face, "resolve" in place of "blob" in the address)`}
	case bytes.Contains(text, []byte("<net ")) && (starts("<?xml") || starts("<net ")):
		return &Error{"an OpenVINO model (XML)", "use the .onnx file that it was made from"}
	case starts("<?xml"), starts("<error>"):
		return &Error{"an XML document, such as a server's error reply", "download the model again"}
	}
	return nil
}
