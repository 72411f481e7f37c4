package graph_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
)

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestCanonicalFilesKeepTheirBytes(t *testing.T) {
	paths := testenv.Corpus(t)
	for _, dir := range []string{testenv.Shared(t, "cases", "invalid"), testenv.Shared(t, "cases", "rewrite"), testenv.Suite(t)} {
		paths = append(paths, testenv.Models(t, dir)...)
	}
	for _, path := range paths {
		m, err := graph.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		want := readFile(t, path)
		if !bytes.Equal(modeltest.Marshal(t, m, onnxpb.Binary), want) || !bytes.Equal(modeltest.Marshal(t, m.Clone(), onnxpb.Binary), want) {
			t.Errorf("%s changed", path)
		}
		if err := m.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOddFilesKeepTheirMeaning(t *testing.T) {
	dir := testenv.Shared(t, "cases", "unusual")
	var cases []struct {
		File  string
		Opens bool
	}
	if err := json.Unmarshal(readFile(t, filepath.Join(dir, "cases.json")), &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		path := filepath.Join(dir, c.File)
		if !c.Opens {
			if _, err := graph.Open(path); !errors.Is(err, graph.ErrNotAModel) {
				t.Errorf("%s: got %v", c.File, err)
			}
			continue
		}
		want, err := onnxpb.Unmarshal(readFile(t, path), onnxpb.FormatOf(path))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := modeltest.Open(t, path).Proto(); err != nil || !proto.Equal(got, want) {
			t.Errorf("%s changed: %v", c.File, err)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	path := testenv.Shared(b, "corpus", "models", "piper-ljspeech.onnx")
	for b.Loop() {
		modeltest.Open(b, path)
	}
}

func BenchmarkClone(b *testing.B) {
	m := modeltest.Open(b, testenv.Shared(b, "corpus", "models", "piper-ljspeech.onnx"))
	for b.Loop() {
		m.Clone()
	}
}

func TestMalformedTypeIsRefused(t *testing.T) {
	for _, declared := range []string{"float[77]", "seq(float[77])", "map(int64, optional(float[77]))"} {
		data := modeltest.Marshal(t, modeltest.Parse(t, "g ("+declared+" x) => () {}"), onnxpb.Binary)
		data[slices.Index(data, 77)] |= 0x80 // the size now runs past the end of its dim
		if _, err := graph.Unmarshal(data, onnxpb.Binary); err == nil {
			t.Errorf("a corrupt %s opens", declared)
		}
	}
}
