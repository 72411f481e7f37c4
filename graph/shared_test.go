package graph_test

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestModelsShareOneDataFile(t *testing.T) {
	dir := t.TempDir()
	paths := []string{filepath.Join(dir, "a.onnx"), filepath.Join(dir, "b.onnx")}
	saveBoth := func(count int, first, second *graph.Model) {
		t.Helper()
		_, err := graph.SaveAll([]graph.Output{{Model: first, Path: paths[0]}, {Model: second, Path: paths[1]}}, graph.SaveOptions{ShareData: true, Alignment: 4})
		must(t, err)
		content := folderContent(t, dir)
		if names := slices.Sorted(maps.Keys(content)); !slices.Equal(names, []string{"a.onnx", "a.onnx.data", "b.onnx"}) || len(content["a.onnx.data"]) != 4*4*count {
			t.Errorf("the folder has %v, with %d bytes of data", names, len(content["a.onnx.data"]))
		}
		for _, path := range paths {
			checkWeights(t, modeltest.Open(t, path), count, true)
		}
	}
	m := weighted(300)
	saveBoth(300, m, m.Clone())
	saveBoth(400, weighted(400), weighted(400)) // equal tensors, and over the old files
	saveBoth(400, modeltest.Open(t, paths[0]), modeltest.Open(t, paths[1]))

	save(t, weighted(500), paths[0], external)
	checkWeights(t, modeltest.Open(t, paths[1]), 400, true)
}
