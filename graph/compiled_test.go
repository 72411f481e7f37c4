package graph_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

// compiled opens a model, in a folder of its own, whose two nodes name one compiled part.
func compiled(t *testing.T, location, content string) *graph.Model {
	t.Helper()
	return compiledIn(t, t.TempDir(), location, content)
}

func compiledIn(t *testing.T, folder, location, content string) *graph.Model {
	t.Helper()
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

func TestSaveCopiesAPartThatACallNames(t *testing.T) {
	for _, mode := range []string{"embed_mode = 0", "embed_mode: int = @mode"} {
		t.Chdir(t.TempDir())
		write(t, "in/a.bin", "A")
		write(t, "in/b.bin", "B")
		write(t, "a.bin", "another model's")
		write(t, "in/m.onnxtxt", `<ir_version: 10, opset_import: ["my": 1]>
			g (float x) => (float y) { h = my.Outer<name = "a.bin">(x)  y = my.Run(h) }
			<domain: "my"> Outer <name> (p) => (q) { q = my.Run<file: string = @name>(p) }
			<domain: "my"> Run <file: string = "b.bin", mode: int = 0> (p) => (q) {
				q = com.microsoft.EPContext<`+mode+`, ep_cache_context: string = @file>(p) }`)
		save(t, modeltest.Open(t, "in/m.onnxtxt"), "o.onnx", graph.SaveOptions{})
		m := modeltest.Open(t, "o.onnx")
		expectContent(t, m.Graph().Value("h").Producer().Attr("name").Text(), "A")
		expectContent(t, m.Functions()[1].Defaults()[0].Text(), "B")
		expectContent(t, "a.bin", "another model's")
	}
}

func expectContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestSaveKeepsTheWeightsBesideAnXMLPart(t *testing.T) {
	t.Chdir(t.TempDir())
	pair := func(name, weights string) *graph.Model {
		folder := t.TempDir()
		write(t, filepath.Join(folder, name+".bin"), weights)
		return compiledIn(t, folder, name+".xml", "X")
	}
	for _, step := range []struct{ path, from, to string }{{"a.onnx", "ir", "ir"}, {"b.onnx", "m", "b"}, {"c.onnx", "sub/ir", "c"}} {
		save(t, pair(step.from, step.path), step.path, graph.SaveOptions{})
		save(t, modeltest.Open(t, step.path), step.path, graph.SaveOptions{})
		expectParts(t, step.path, "XX")
		expectContent(t, step.to+".bin", step.path)
	}
	for _, options := range []graph.SaveOptions{{}, {DryRun: true}} {
		if _, err := pair("ir", "other").Save("d.onnx", options); err == nil {
			t.Error("a part was saved beside another's weights")
		}
	}
	if _, err := graph.New("g", 17).Save("ir.bin", graph.SaveOptions{}); err == nil {
		t.Error("a model took the place of a part's weights")
	}
	expectFiles(t, "a.onnx b.bin b.onnx b.xml c.bin c.onnx c.xml ir.bin ir.xml")
}
