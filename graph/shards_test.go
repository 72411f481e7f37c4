package graph_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/modeltest"
)

func TestSaveRemovesTheShardsThatItReplaces(t *testing.T) {
	const first, second = "m.onnx-00001-of-00002.data", "m.onnx-00002-of-00002.data"
	for from, want := range map[string][]string{
		"m.onnx":    {"copy.onnx", "m.onnx", "m.onnx.data"},
		"copy.onnx": {"copy.onnx", "m.onnx", first, second, "m.onnx.data"},
	} {
		folder := t.TempDir()
		path := filepath.Join(folder, "m.onnx")
		m := modeltest.Parse(t, `g () => (float[2] y) <float[2] a = {1, 2}, float[2] b = {3, 4}> { y = Add(a, b) }`)
		if _, err := m.Save(path, graph.SaveOptions{Weights: graph.WeightsExternal, Threshold: 1, ShardSize: 8}); err != nil {
			t.Fatal(err)
		}
		if err := os.Link(path, filepath.Join(folder, "copy.onnx")); err != nil {
			t.Skip(err)
		}
		if _, err := modeltest.Open(t, filepath.Join(folder, from)).Save(path, graph.SaveOptions{}); err != nil {
			t.Fatal(err)
		}
		got, _ := filepath.Glob(filepath.Join(folder, "*"))
		for i := range got {
			got[i] = filepath.Base(got[i])
		}
		if !slices.Equal(got, want) {
			t.Errorf("saved from %s: the folder holds %v, want %v", from, got, want)
		}
	}
}
