package decoder

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
)

func TestASavedPairOpensAndRuns(t *testing.T) {
	runtime, folder := openRuntime(t), filepath.Join(t.TempDir(), "new", "out")
	m := learnedPositions.model(t)
	r := convert(t, m, small)
	for _, earlier := range []*Result{convert(t, window.model(t), Options{Context: 6, Prefill: 2}), r} {
		_, err := earlier.Save(folder, graph.SaveOptions{})
		must(t, err)
	}
	if files, _ := filepath.Glob(filepath.Join(folder, "*")); len(files) != 4 {
		t.Errorf("the folder has %v", files)
	}
	p, err := Open(folder)
	must(t, err)
	defer p.Close()
	if !reflect.DeepEqual(p.Manifest, r.Manifest) {
		t.Errorf("got %+v, want %+v", p.Manifest, r.Manifest)
	}
	s, err := p.Load(t.Context(), runtime, live.LoadOptions{})
	must(t, err)
	defer s.Close()
	expectLogits(t, s, sentence, stepOriginal(t, runtime, m, r, sentence), 100, 1e-3, 12, 1)
	if _, err := s.Feed(t.Context(), 1, 2); !errors.Is(err, ErrFull) || s.Position() != 13 {
		t.Errorf("got %v at %d", err, s.Position())
	}
	for _, size := range []*int64{&p.Vocabulary, &p.Prefill.Tokens} {
		*size--
		if _, err := p.Load(t.Context(), runtime, live.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "not of one pair") {
			t.Errorf("with a size that the graphs contradict, got %v", err)
		}
		*size++
	}
	p.Context, p.Caches[0].Shape[2], p.Caches[1].Shape[2] = 20, 20, 20
	if _, err := p.Load(t.Context(), runtime, live.LoadOptions{}); err == nil || !strings.Contains(err.Error(), "not of one pair") {
		t.Errorf("with the manifest of another pair, got %v", err)
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	saved, err := convert(t, window.model(t), small).Save(folder, graph.SaveOptions{DryRun: true})
	if _, missing := os.Stat(folder); err != nil || saved.Bytes == 0 || missing == nil {
		t.Errorf("got %+v, %v", saved, err)
	}
}

const manifestText = `{"format": 1, "context": 8, "vocabulary": 20,
"prefill": {"tokens": 4, "files": ["prefill.onnx"]},
"decode": {"tokens": 1, "files": ["decode.onnx"]},
"caches": [{"input": "a", "output": "a2", "type": "float32", "shape": [1, 2, 8, 16], "axis": 2}],
"inputs": [{"name": "mask", "type": "int64", "shape": [1, 5]}]}`

func TestParseManifest(t *testing.T) {
	for _, text := range []string{manifestText, "\ufeff" + strings.ReplaceAll(manifestText, "\n", "\r\n")} {
		if m, err := parseManifest([]byte(text)); err != nil || m.CacheBytes() != 1024 {
			t.Errorf("got %+v, %v", m, err)
		}
	}
	for _, c := range [][3]string{
		{`"format": 1`, `"format": 2, "novel": true`, "install a newer one"},
		{`"format": 1,`, ``, "format"},
		{`"tokens": 4`, `"tokens": 9`, "prefill.tokens"},
		{`"decode.onnx"`, `"../decode.onnx"`, "not the name of a file"},
		{`["decode.onnx"]`, `[]`, "decode.files"},
		{`"axis": 2`, `"axis": 7`, "does not hold the context"},
		{`"float32"`, `"int4"`, "whole bytes"},
		{`[1, 5]`, `[1, -5]`, "inputs[0]"},
		{`"a2"`, `"a"`, "taken"},
		{`}]}`, `}]`, "not valid JSON"},
	} {
		if _, err := parseManifest([]byte(strings.Replace(manifestText, c[0], c[1], 1))); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzParseManifest(f *testing.F) {
	f.Add([]byte(manifestText))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := parseManifest(data)
		if err != nil {
			return
		}
		text, err := json.Marshal(m)
		must(t, err)
		again, err := parseManifest(text)
		if err != nil || !reflect.DeepEqual(again.Caches, m.Caches) || !reflect.DeepEqual(again.Files(), m.Files()) {
			t.Errorf("%s reads back as %+v, %v", text, again, err)
		}
	})
}
