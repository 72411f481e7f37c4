package transform

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/graph"
)

// An InvalidError says that a change would give a model an error that it did not have.
type InvalidError struct{ Finding check.Finding }

func (e *InvalidError) Error() string { return e.Finding.Where + ": " + e.Finding.Message }

// StaysValid fails with an InvalidError if result has a kind of error that none
// of the models that it was made from has. It looks at those only if result has an error.
func StaysValid(result *graph.Model, sources ...*graph.Model) error {
	findings, err := check.Model(result, check.Options{})
	if err != nil || !check.HasErrors(findings) {
		return err
	}
	inherited := map[string]bool{}
	for _, m := range sources {
		old, err := check.Model(m, check.Options{})
		if err != nil {
			return err
		}
		for _, f := range old {
			inherited[f.Code] = true
		}
	}
	if i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Severity == check.Error && !inherited[f.Code] }); i >= 0 {
		return &InvalidError{findings[i]}
	}
	return nil
}

// CheckShapes fails if the sizes do not fit the inputs of m, and with an
// InvalidError if some node cannot run at them. It leaves m unchanged.
func CheckShapes(m *graph.Model, o ShapeOptions) error {
	if len(o.Dims)+len(o.Shapes) == 0 {
		return nil
	}
	fixed := m.Clone()
	if err := pin(fixed, o); err != nil {
		return err
	}
	if err := StaysValid(fixed, m); err != nil {
		return fmt.Errorf("the model cannot run with these sizes: %w; give others, or free the dim first with `onnxtool edit --dynamic`", err)
	}
	return nil
}
