package graph_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/modeltest"
)

// compiled opens a model, in a folder of its own, whose two nodes name one compiled part.
func compiled(t *testing.T, location, content string) *graph.Model {
	t.Helper()
	folder := t.TempDir()
	node := fmt.Sprintf(`com.microsoft.EPContext<embed_mode = 0, ep_cache_context = %q>`, location)
	write(t, filepath.Join(folder, "m.onnxtxt"), `<ir_version: 8> g (float x) => (float y) { h = `+node+`(x) y = `+node+`(h) }`)
	if content != "" {
		write(t, filepath.Join(folder, location), content)
	}
	return modeltest.Open(t, filepath.Join(folder, "m.onnxtxt"))
}

func expectParts(t *testing.T, path, want string) {
	t.Helper()
	m, got := modeltest.Open(t, path), ""
	defer m.Close()
	for n := range m.Graph().Nodes() {
		part, _ := n.CompiledPart()
		content, err := part.Content()
		must(t, err)
		data, err := io.ReadAll(content)
		must(t, err)
		got += string(data)
	}
	if got != want {
		t.Errorf("%s runs %q, want %q", path, got, want)
	}
}

func TestSaveCopiesCompiledParts(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct{ path, location, content, files string }{
		{"a.onnx", "ctx.bin", "A", "a.onnx ctx.bin"},
		{"a.onnx", "./ctx.bin", "A", "a.onnx ctx.bin"},
		{"b.onnx", "ctx.bin", "B", "a.onnx b.onnx b.onnx-context-1.bin ctx.bin"},
		{"b.onnx", "ctx.bin", "C", "a.onnx b.onnx b.onnx-context-1.bin ctx.bin"},
		{"b.onnx", "sub/ctx.dlc", "D", "a.onnx b.onnx b.onnx-context-1.dlc ctx.bin"},
		{"b.onnx", ".profile", "E", "a.onnx b.onnx b.onnx-context-1.profile ctx.bin"},
		{"b.onnx", "b.onnx", "F", "a.onnx b.onnx b.onnx-context-1.onnx ctx.bin"},
	} {
		save(t, compiled(t, step.location, step.content), step.path, graph.SaveOptions{})
		save(t, modeltest.Open(t, step.path), step.path, graph.SaveOptions{})
		expectFiles(t, step.files)
		expectParts(t, step.path, step.content+step.content)
		expectParts(t, "a.onnx", "AA")
	}
}

func TestSaveKeepsCompiledPartsOfOneNameApart(t *testing.T) {
	t.Chdir(t.TempDir())
	join := func(first, second string) error {
		m, copier := compiled(t, "ctx.bin", first).Clone(), graph.Copier{}
		for n := range compiled(t, "ctx.bin", second).Graph().Nodes() {
			copier.Node(m.Graph(), nil, n)
		}
		_, err := m.Save("m.onnx", graph.SaveOptions{})
		return err
	}
	if err := join("", ""); !errors.Is(err, graph.ErrDataMissing) {
		t.Errorf("two missing parts became one: %v", err)
	}
	must(t, join("A", ""))
	expectFiles(t, "m.onnx m.onnx-context-1.bin") // the missing part's name stays free for it
	for range 2 {
		must(t, join("A", "B"))
		expectParts(t, "m.onnx", "AABB")
		expectFiles(t, "ctx.bin m.onnx m.onnx-context-2.bin")
	}
	if _, err := compiled(t, "ctx.bin", "").Save("n.onnx", graph.SaveOptions{}); !errors.Is(err, graph.ErrDataMissing) {
		t.Errorf("a model without its part took another's: %v", err)
	}
}
