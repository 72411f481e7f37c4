package transform

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// SetInput makes an input a constant, which callers no longer feed. The value must suit it as for SetWeight.
// Simplify then removes what no longer runs, such as a branch.
func SetInput(m *graph.Model, name string, value *tensorvalue.Value) error {
	v := m.Graph().Value(name)
	if v == nil || !v.IsInput() {
		return badName("%q is no input of the model", name)
	}
	if err := SetWeight(m, name, value); err != nil {
		return err
	}
	return DropInput(m, name)
}
