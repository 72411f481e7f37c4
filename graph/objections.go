package graph

import (
	"fmt"
	"strings"
)

// An Objection is why another program refuses external data that this package reads. Saving the model removes it.
type Objection struct {
	Runtime bool // ONNX Runtime refuses it; otherwise Python's onnx does
	Reason  string
}

// Objections returns those to an external tensor that can be read.
func (t *Tensor) Objections() []Objection {
	where, external := t.External()
	if !external {
		return nil
	}
	var list []Objection
	object := func(runtime bool, format string, args ...any) {
		list = append(list, Objection{runtime, fmt.Sprintf(format, args...)})
	}
	for _, p := range properties(t.kept, tensorExternal) {
		switch {
		case p.Key == "offset" || p.Key == "length":
			if strings.Trim(p.Value, "0123456789") != "" {
				object(true, "the %s %q is not written in digits alone", p.Key, p.Value)
			}
		case strings.HasPrefix(p.Key, "prepacked"): // its own
		case p.Key != "location" && p.Key != "checksum":
			object(true, "an entry has the key %q", p.Key)
		case p.Value == "":
			object(true, "the entry %q is empty", p.Key)
		}
	}
	data := t.source.dataFile(where.Location)
	switch {
	case data.err != nil:
	case data.linked:
		object(false, "%q is a symbolic or hard link", where.Location)
	case strings.Contains(where.Location, ".."):
		object(false, "the name %q has two dots in a row", where.Location)
	case where.Length == 0 && t.ByteSize() > 0:
		object(false, "a tensor in %q has the length 0", where.Location)
	case where.Length == -1 && data.size-where.Offset > t.ByteSize():
		object(false, "a tensor in %q has no length, and does not end with the file", where.Location)
	}
	return list
}
