package session

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// Stage writes a model where the runtime can read it, and calls use with it.
// The model must be a clone. Weights go from file to file, whatever their size.
func (r Runtime) Stage(m *graph.Model, use func(ort.Model) error) error {
	folder, err := os.MkdirTemp(r.TempDir(), "model")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "model.onnx")
	saved, err := m.Save(path, graph.SaveOptions{})
	if err != nil {
		return fmt.Errorf("hand the model to ONNX Runtime: %w", err)
	}
	if len(saved.Missing) > 0 {
		return fmt.Errorf("%w: ONNX Runtime needs the data, so put %q beside the model", graph.ErrDataMissing, saved.Missing[0])
	}
	return use(ort.Model{Path: path})
}
