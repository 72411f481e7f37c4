package session

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/ort"
)

// Stage writes a model where the runtime can read it, and calls use with it.
// The model must be a clone. Weights go from file to file, whatever their size.
func (r Runtime) Stage(m *graph.Model, use func(ort.Model) error) error {
	folder, err := os.MkdirTemp(r.TempDir(), "model")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := copyContexts(m, folder); err != nil {
		return err
	}
	path := filepath.Join(folder, "model.onnx")
	saved, err := m.Save(path, graph.SaveOptions{})
	if err != nil {
		return fmt.Errorf("hand the model to ONNX Runtime: %w", err)
	}
	if len(saved.Missing) > 0 {
		return fmt.Errorf("%w: ONNX Runtime needs the weights, so put %q beside the model", graph.ErrDataMissing, saved.Missing[0])
	}
	return use(ort.Model{Path: path})
}

// copyContexts brings along the compiled graphs that EPContext nodes keep in
// files of their own.
func copyContexts(m *graph.Model, folder string) error {
	const attribute = "ep_cache_context"
	copies := map[string]string{}
	for n := range m.Graph().AllNodes() {
		location := ops.ContextFile(n)
		if location == "" {
			continue
		}
		if copies[location] == "" {
			copies[location] = fmt.Sprintf("context%d%s", len(copies), filepath.Ext(location))
			if err := copySideFile(m, location, filepath.Join(folder, copies[location])); err != nil {
				return err
			}
		}
		n.SetAttr(graph.StringAttr(attribute, copies[location]))
	}
	return nil
}

func copySideFile(m *graph.Model, location, to string) error {
	content, err := m.SideFile(location)
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
