package graph

import "github.com/onnxtool/onnxtool/internal/base/jsonfile/document"

// MarshalJSON gives the number, the name, or null.
func (d Dim) MarshalJSON() ([]byte, error) { return document.Marshal(d.document()) }

func (d Dim) document() any {
	if d.fixed {
		return d.size
	}
	return document.NullUnless(d.name != "", d.name)
}

// MarshalJSON gives the "type" and the "shape" that `onnxtool inspect` prints for a value. The former is
// a tensor's element type, or the whole type of any other value. Each is null if it is not known.
func (t Type) MarshalJSON() ([]byte, error) {
	var d struct {
		Type  *string `json:"type"`
		Shape []Dim   `json:"shape"`
	}
	if t.Kind == TensorKind {
		d.Type = document.NullUnless(t.Elem != 0, t.Elem.String())
	} else {
		d.Type = document.NullUnless(t.Kind != UnknownKind, t.String())
	}
	if t.Ranked {
		d.Shape = document.List(t.Shape)
	}
	return document.Marshal(d)
}
