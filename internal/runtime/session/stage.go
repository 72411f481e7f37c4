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
	return r.stage(m, graph.SaveOptions{}, use)
}

// StageForCPU is Stage with large weights in a file of their own, which the runtime maps. It would copy others twice.
func (r Runtime) StageForCPU(m *graph.Model, use func(ort.Model) error) error {
	const large = 256 << 10
	for v := range m.Graph().Initializers() {
		if t := v.Initializer(); t != nil && t.ByteSize() >= large {
			return r.stage(m, graph.SaveOptions{Weights: graph.WeightsExternal, Threshold: large}, use)
		}
	}
	return r.Stage(m, use)
}

func (r Runtime) stage(m *graph.Model, o graph.SaveOptions, use func(ort.Model) error) error {
	folder, err := os.MkdirTemp(r.TempDir(), "model")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "model.onnx")
	saved, err := m.Save(path, o)
	if err != nil {
		return fmt.Errorf("hand the model to ONNX Runtime: %w", err)
	}
	if len(saved.Missing) > 0 {
		return fmt.Errorf("%w: ONNX Runtime needs the data, so put %q beside the model", graph.ErrDataMissing, saved.Missing[0])
	}
	return use(ort.Model{Path: path})
}
