// Package modeltest lets tests state models in ONNX's text syntax.
package modeltest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
)

var update = flag.Bool("update", false, "rewrite golden files")

// Updating reports whether the tests were asked to rewrite their golden files.
func Updating() bool { return *update }

// Parse reads a model. Text without a header gets IR 10, opset 21 and com.microsoft 1.
func Parse(t testing.TB, text string) *graph.Model {
	t.Helper()
	if !strings.Contains(text, "opset_import") {
		text = `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]> ` + text
	}
	m, err := graph.Unmarshal([]byte(text), onnxpb.Syntax)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return m
}

// Open reads a model, and closes it when the test ends.
func Open(t testing.TB, path string) *graph.Model {
	t.Helper()
	m, err := graph.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

// File saves the model in a temporary folder, and returns its path.
func File(t testing.TB, m *graph.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if _, err := m.Save(path, graph.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	return path
}

// Marshal serialises a model.
func Marshal(t testing.TB, m *graph.Model, format onnxpb.Format) []byte {
	t.Helper()
	data, err := m.Marshal(format)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Text returns the model in ONNX's text syntax.
func Text(t testing.TB, m *graph.Model) string {
	t.Helper()
	return string(Marshal(t, m, onnxpb.Syntax))
}

// Ops returns the op types of the main graph and its subgraphs, in order and joined by spaces.
func Ops(m *graph.Model) string {
	var ops []string
	for n := range m.Graph().AllNodes() {
		ops = append(ops, n.Op())
	}
	return strings.Join(ops, " ")
}

// Golden compares got with the file at path, or with -update writes it there.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if *update {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if want := strings.ReplaceAll(string(want), "\r\n", "\n"); got != want {
		line, got, want := differingLines(got, want)
		t.Errorf("differs from %s:%d (-update rewrites it)\ngot:\n%s\nwant:\n%s", path, line, got, want)
	}
}

// differingLines cuts off the lines with which both texts start and end, and gives the number of the first that is left.
func differingLines(a, b string) (line int, restOfA, restOfB string) {
	x, y := strings.SplitAfter(a, "\n"), strings.SplitAfter(b, "\n")
	for line = 1; len(x) > 0 && len(y) > 0 && x[0] == y[0]; line++ {
		x, y = x[1:], y[1:]
	}
	for len(x) > 0 && len(y) > 0 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return line, strings.Join(x, ""), strings.Join(y, "")
}
