package summary

import (
	"encoding/json"
	"regexp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// A Value is an input, an output or an edge between nodes.
type Value struct {
	Name     string `json:"name"`
	Type     Type   `json:"type"`
	Shape    Shape  `json:"shape"`
	Inferred Shape  `json:"inferred_shape,omitzero"` // for a graph's output, where that says more than the file

	// Where a node's input comes from and its output goes, for Inspector.Node.
	Source  string   `json:"source,omitempty"` // a node's id, "input", "initializer" or "undefined"
	Readers []string `json:"readers,omitempty"`
	Preview string   `json:"-"` // the elements of a small constant
}

// A Type in JSON is a tensor's element type, the whole type of any other
// value, or null.
type Type struct{ graph.Type }

// MarshalJSON implements [json.Marshaler].
func (t Type) MarshalJSON() ([]byte, error) {
	switch {
	case t.Kind == graph.UnknownKind, t.Kind == graph.TensorKind && t.Elem == 0:
		return []byte("null"), nil
	case t.Kind == graph.TensorKind:
		return json.Marshal(t.Elem.String())
	default:
		return json.Marshal(t.String())
	}
}

// A Shape is nil if the rank is unknown.
type Shape []graph.Dim

// ShapeOf returns the shape of a type.
func ShapeOf(t graph.Type) Shape {
	if !t.Ranked {
		return nil
	}
	return document.List(t.Shape)
}

func describe(v *graph.Value, t graph.Type) Value {
	return Value{Name: v.Name(), Type: Type{t}, Shape: ShapeOf(t)}
}

// typeOf returns what inference knows of v, or else what the file declares.
func (in *Inspector) typeOf(v *graph.Value) graph.Type {
	if v == nil {
		return graph.Type{}
	}
	if t := in.facts.Of(v).Type(); t.Kind != graph.UnknownKind {
		return t
	}
	return v.Type()
}

// port describes an input or output of the main graph as the file declares it,
// unless the file is silent or the caller gave sizes.
func (in *Inspector) port(v *graph.Value) Value {
	declared, inferred := v.Type(), in.typeOf(v)
	if in.resized || declared.Kind == graph.UnknownKind {
		return describe(v, inferred)
	}
	port := describe(v, declared)
	if !v.IsInput() && saysMore(inferred, declared) {
		port.Inferred = ShapeOf(inferred)
	}
	return port
}

// saysMore reports whether inferred has a size, or an expression in the inputs'
// dims, that declared lacks.
func saysMore(inferred, declared graph.Type) bool {
	if !inferred.Ranked || !declared.Ranked || len(inferred.Shape) != len(declared.Shape) {
		return inferred.Ranked
	}
	for i, d := range inferred.Shape {
		if d != declared.Shape[i] && d != (graph.Dim{}) {
			return true
		}
	}
	return false
}

// String returns a form such as "[batch,3,?]".
func (s Shape) String() string { return "[" + lists.Join(s, ",", graph.Dim.String) + "]" }

// A Group is values of one type whose names differ only in their numbers.
type Group struct {
	Value
	Count int
}

// GroupRepeats shortens a list of more than limit values, such as the cache of
// a language model, to groups with names like "past.*.key".
func GroupRepeats(values []Value, limit int) []Group {
	var groups []Group
	digits := regexp.MustCompile(`[0-9]+`)
	places := map[[3]string]int{}
	for _, v := range values {
		key := [3]string{digits.ReplaceAllString(v.Name, "*"), v.Type.String(), v.Inferred.String()}
		if i, ok := places[key]; ok && len(values) > limit {
			groups[i].Name = key[0]
			groups[i].Count++
		} else {
			places[key] = len(groups)
			groups = append(groups, Group{v, 1})
		}
	}
	return groups
}
