package transform

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// boundaryType returns the type under which v can join the interface. The file's
// word counts only where inference finds no type or no rank.
func boundaryType(e *edit.Editor, v *graph.Value) (graph.Type, error) {
	t, declared := e.Facts.TypeOf(v), v.Type()
	onInterface := v.Graph() == e.Model.Graph() && (v.IsInput() || v.IsOutput())
	if isTyped(declared) && (onInterface && declared.Ranked || !isTyped(t) || !t.Ranked && declared.Ranked) {
		t = declared
	}
	if !isTyped(t) {
		return t, fmt.Errorf("the type of %q cannot be inferred (%s); state it", v.Name(), e.Facts.Origin(v))
	}
	return t, nil
}

// makeInput lists v as the last input, in place of whatever defined it.
func makeInput(v *graph.Value, t graph.Type) {
	g, doc, metadata := v.Graph(), v.Doc(), v.Metadata()
	if n := v.Producer(); n != nil { // it may be needed for another output, and cannot omit this one
		last := len(n.Outputs())
		n.SetOutput(v.Index(), n.AddOutput(g.Model().FreshName(v.Name())))
		n.SetOutput(last, nil)
	}
	g.RemoveInitializer(v)
	g.RemoveInput(v)
	v.SetType(graph.Type{})
	v.MakeInput(t)
	v.SetType(t)
	annotate(v, doc, metadata)
}

// makeOutput lists v as the last output.
func makeOutput(v *graph.Value, t graph.Type) {
	v.SetType(graph.Type{})
	v.Graph().AddOutput(v)
	v.SetType(t)
}

func annotate(v *graph.Value, doc string, metadata []graph.Property) {
	if doc != "" {
		v.SetDoc(doc)
	}
	if len(metadata) > 0 {
		v.SetMetadata(metadata)
	}
}
