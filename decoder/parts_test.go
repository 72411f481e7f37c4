package decoder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
)

// layered adds three blocks of 4 kB each to an attention of 12 kB. The embedding and the head have 2.5 kB.
var layered = learnedPositions.and(edits{
	"float[32,20] Head": "float[32,32] A, float[32,32] B, float[32,32] C, float[32,20] Head",
	"out =": `f1 = MatMul(sum, A) g1 = Tanh(f1) s1 = Add(sum, g1) f2 = MatMul(s1, B) g2 = Tanh(f2) s2 = Add(s1, g2)
		f3 = MatMul(s2, C) g3 = Tanh(f3) s3 = Add(s2, g3) out = MatMul(s3, Head)`,
})

func TestPartsKeepToTheLimitAndGiveTheSameLogits(t *testing.T) {
	runtime, m := openRuntime(t), layered.model(t)
	for parts, want := range map[Parts]string{
		{MaxSize: 1 << 20}: "decode.onnx",
		{MaxSize: 30_000}:  "decode.1.onnx decode.2.onnx",
		{MaxSize: 15_000}:  "decode.1.onnx decode.2.onnx decode.3.onnx",
		{Embedding: true}:  "decode.embedding.onnx decode.1.onnx",
		{MaxSize: 15_000, Embedding: true, Head: true}: "decode.embedding.onnx decode.1.onnx decode.2.onnx head.onnx",
	} {
		o := small
		o.Parts, o.Target = parts, &epcompat.Target{EP: "qnn"}
		r := convert(t, m, o)
		if got := strings.Join(r.Decode.Files, " "); got != want || strings.Join(r.Prefill.Files, " ") != strings.ReplaceAll(want, "decode", "prefill") {
			t.Errorf("%+v gives %s and %v", parts, got, r.Prefill.Files)
		}
		for _, file := range r.Files() {
			if size := r.WeightBytes(file); parts.MaxSize > 0 && size > parts.MaxSize || r.Fitted[file].After.Verdict() != epcompat.Whole {
				t.Errorf("%+v: %s has %d bytes, and is %s", parts, file, size, r.Fitted[file].After.Verdict())
			}
		}
		logits := stepOriginal(t, runtime, m, r, sentence)
		joined, err := r.Split(Parts{})
		must(t, err)
		for _, p := range []*Pair{&r.Pair, joined} {
			s, err := p.Load(t.Context(), runtime, live.LoadOptions{})
			must(t, err)
			expectLogits(t, s, sentence, logits, 100, 1e-3, 3, 1, 8, 1)
			s.Close()
		}
	}
}

func TestPartsAreEvenAndPassOnlyHiddenStates(t *testing.T) {
	p, err := convert(t, layered.model(t), small).Split(Parts{MaxSize: 30_000})
	must(t, err)
	if first, second := p.WeightBytes("decode.1.onnx"), p.WeightBytes("decode.2.onnx"); first > second+4096 {
		t.Errorf("the parts have %d and %d bytes", first, second)
	}
	if inputs := query.Names(p.Models["decode.2.onnx"].Graph().Inputs()); !slices.Equal(inputs, []string{"hidden.1"}) {
		t.Errorf("the second part reads %v", inputs)
	}
}

func TestALimitThatCannotBeKept(t *testing.T) {
	r := convert(t, layered.model(t), small)
	for parts, want := range map[Parts]string{{MaxSize: 2000}: "--apart embedding", {MaxSize: 2000, Embedding: true}: "a block of the layers", {MaxSize: -1}: "negative"} {
		if _, err := r.Split(parts); !errors.Is(err, ErrOption) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", parts, err, want)
		}
	}
}

func TestSavingRemovesOnlyTheFormerParts(t *testing.T) {
	folder, r := t.TempDir(), convert(t, layered.model(t), small)
	_, err := window.model(t).Save(filepath.Join(folder, "decode.9.onnx"), graph.SaveOptions{Weights: graph.WeightsExternal})
	must(t, err)
	for _, parts := range []Parts{{MaxSize: 15_000}, {MaxSize: 30_000}, {}} {
		p, err := r.Split(parts)
		must(t, err)
		_, err = p.Save(folder, graph.SaveOptions{})
		must(t, err)
	}
	entries, err := os.ReadDir(folder)
	must(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if got := strings.Join(names, " "); got != "decode.9.onnx decode.9.onnx.data decode.onnx decoder.json prefill.onnx prefill.onnx.data" {
		t.Errorf("the folder has %s", got)
	}
}
