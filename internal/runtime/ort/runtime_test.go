package ort_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func model(tb testing.TB, text string) ort.Model {
	tb.Helper()
	parsed, err := onnxpb.Unmarshal([]byte(`<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>`+text), onnxpb.Syntax)
	if err != nil {
		tb.Fatal(err)
	}
	data, err := onnxpb.Marshal(parsed, onnxpb.Binary)
	if err != nil {
		tb.Fatal(err)
	}
	return ort.Model{Bytes: data}
}

func tensor(t *tensorvalue.Value) ort.Value { return ort.Value{Kind: ort.Tensor, Tensor: t} }

func same(a, b ort.Value) bool {
	return a.Kind == b.Kind && (a.Kind != ort.Tensor || a.Tensor.Equal(b.Tensor)) && slices.EqualFunc(a.Items, b.Items, same)
}

// placed lists an assignment as "provider:node".
func placed(l ort.Loaded) []string {
	var all []string
	for _, g := range l.Assignment {
		for _, n := range g.Nodes {
			all = append(all, g.Provider+":"+n.Name)
		}
	}
	slices.Sort(all)
	return all
}

const (
	split   = `g (float[1,8] x) => (float[1,8] y) { [a] r = Relu(x) [b] e = Erf(r) [c] y = Neg(e) }`
	endless = `g () => (float y) <float z = {0}, bool go = {1}> {
		y = Loop("", go, z) <body = b (int64 i, bool c, float s) => (bool c2, float s2) { c2 = Identity(c) s2 = Neg(s) }>
	}`
)

func TestValuesCrossBothWays(t *testing.T) {
	floats := tensor(tensorvalue.Vector[float32](1, -2))
	list := ort.Value{Kind: ort.Sequence, Items: []ort.Value{floats, floats}}
	table := ort.Value{Kind: ort.Map, Items: []ort.Value{tensor(tensorvalue.Vector[int64](3, 7)), floats}}
	texts := tensor(tensorvalue.Vector("", "größe"))
	packed := tensor(must(tensorvalue.Vector[int8](1, -2, 3).Convert(tensorvalue.Int4)))
	empty := tensor(tensorvalue.Vector[int64]())
	for _, c := range []struct {
		name, text string
		in, want   ort.Value
	}{
		{"float", `g (float[2] x) => (float[2] y) { y = Neg(x) }`, floats, tensor(tensorvalue.Vector[float32](-1, 2))},
		{"scalar", `g (bool x) => (bool y) { y = Not(x) }`, tensor(tensorvalue.Scalar(false)), tensor(tensorvalue.Scalar(true))},
		{"empty", `g (int64[n] x) => (int64[n] y) { y = Identity(x) }`, empty, empty},
		{"strings", `g (string[2] x) => (string[2] y) { y = Identity(x) }`, texts, texts},
		{"packed", `g (int4[3] x) => (int4[3] y) { y = Transpose(x) }`, packed, packed},
		{"sequence", `g (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }`, list, list},
		{"none", `g (optional(float[2]) x) => (optional(float[2]) y) { y = Identity(x) }`, ort.Value{}, ort.Value{}},
		{"map in", `g (map(int64, float) x) => (float[1,2] y) { y = ai.onnx.ml.DictVectorizer<int64_vocabulary = [3, 7]>(x) }`,
			table, tensor(must(floats.Tensor.Reshape([]int64{1, 2})))},
		{"map out", `g (float[2] x) => (seq(map(int64, float)) y) { y = ai.onnx.ml.ZipMap<classlabels_int64s = [3, 7]>(x) }`,
			floats, ort.Value{Kind: ort.Sequence, Items: []ort.Value{table}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := orttest.Runtime(t).Run(t.Context(), model(t, c.text), ort.Options{}, map[string]ort.Value{"x": c.in})
			if err != nil || !same(got[0], c.want) {
				t.Errorf("got %v, %v; want %v", got, err, c.want)
			}
		})
	}
}

func TestTypesThatTheRuntimeNumbersDifferently(t *testing.T) {
	r := orttest.Runtime(t)
	if r.Version() < "1.29" {
		t.Skip("the types are newer than the runtime")
	}
	for _, elem := range []tensorvalue.Type{tensorvalue.Float8E8M0, tensorvalue.Uint2, tensorvalue.Int2} {
		text := fmt.Sprintf(`<ir_version: 13, opset_import: ["": 25]> g (%[1]v[1] x) => (%[1]v[1] y) { f = Cast<to = 1>(x) y = Cast<to = %[1]d>(f) }`, elem)
		one := must(tensorvalue.Vector[float32](1).Convert(elem))
		data := must(onnxpb.Marshal(must(onnxpb.Unmarshal([]byte(text), onnxpb.Syntax)), onnxpb.Binary))
		if got := orttest.Run(t, data, map[string]*tensorvalue.Value{"x": one}); !got[0].Equal(one) {
			t.Errorf("got %v, want %v", got[0], one)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestLoadOptions(t *testing.T) {
	r := orttest.Runtime(t)
	m := model(t, `g (float[n] x) => (int64[1] y) { [a] s = Shape(x) [b] y = Neg(s) }`)
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, m.Bytes, 0o600); err != nil {
		t.Fatal(err)
	}
	fixed := map[string]int64{"n": 3}
	for _, c := range []struct {
		name    string
		options ort.Options
		want    []string
	}{
		{"dynamic", ort.Options{}, []string{"cpu:a", "cpu:b"}},
		{"fixed and so folded", ort.Options{Dims: fixed}, nil},
		{"not optimized", ort.Options{Dims: fixed, Level: ort.LevelNone}, []string{"cpu:a", "cpu:b"}},
		{"folding off", ort.Options{Dims: fixed, Config: map[string]string{"optimization.disable_specified_optimizers": "ConstantFolding"}}, []string{"cpu:a", "cpu:b"}},
	} {
		loaded, err := r.Place(t.Context(), ort.Model{Path: path}, c.options)
		if got := placed(loaded); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, err, c.want)
		}
	}
	loaded := must(r.Place(t.Context(), m, ort.Options{Dims: fixed, Log: true, Optimized: true}))
	if !strings.Contains(loaded.Log, "ConstantFolding") {
		t.Errorf("the log is not verbose: %q", loaded.Log)
	}
	if nodes := must(onnxpb.Unmarshal(loaded.Optimized, onnxpb.Binary)).GetGraph().GetNode(); len(nodes) != 0 {
		t.Errorf("the optimized model still has %v", nodes)
	}
}

func TestRefusals(t *testing.T) {
	r := orttest.Runtime(t)
	_, err := r.Place(t.Context(), model(t, `g (float x) => (float y) { y = Nonsense(x) }`), ort.Options{})
	if refusal, ok := errors.AsType[*ort.Error](err); !ok || !strings.Contains(refusal.Message, "Nonsense") {
		t.Errorf("unknown operator: got %v", err)
	}
	_, err = r.Run(t.Context(), model(t, split), ort.Options{}, map[string]ort.Value{"x": tensor(tensorvalue.Scalar[int8](1))})
	if _, ok := errors.AsType[*ort.Error](err); !ok {
		t.Errorf("wrong input: got %v", err)
	}
	if err := r.Check(t.Context(), ort.Provider{Name: "nonsense"}); !errors.Is(err, ort.ErrUnavailable) {
		t.Errorf("unknown provider: got %v", err)
	}
	if err := r.Check(t.Context(), ort.Provider{Name: "CPUExecutionProvider"}); err != nil {
		t.Errorf("CPU: got %v", err)
	}
}

func TestNotALibrary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "libonnxruntime.so")
	if err := os.WriteFile(path, []byte("text"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := ort.Start(t.Context(), ort.Config{Library: path}); !errors.Is(err, ort.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestHangCostsOneRequest(t *testing.T) {
	r := must(ort.Start(t.Context(), ort.Config{Library: orttest.Runtime(t).Libraries().Runtime, Timeout: time.Minute}))
	s := must(r.Load(t.Context(), model(t, endless), ort.Options{}))
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := s.Run(ctx, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("endless loop: got %v", err)
	}
	if _, err := r.Place(t.Context(), model(t, split), ort.Options{}); err != nil {
		t.Errorf("next request: %v", err)
	}
	if _, err := s.Run(t.Context(), nil); err == nil {
		t.Error("a session outlived its worker")
	}
	if err := r.Close(); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(r.TempDir()); err == nil {
		t.Error("Close left the folder behind")
	}
}

func TestTimeLimit(t *testing.T) {
	_, err := ort.Start(t.Context(), ort.Config{Library: orttest.Runtime(t).Libraries().Runtime, Timeout: time.Nanosecond})
	if !errors.Is(err, ort.ErrTimeout) {
		t.Errorf("got %v", err)
	}
}

func TestCrashCostsOneRequest(t *testing.T) {
	r := orttest.Runtime(t)
	s := must(r.Load(t.Context(), model(t, endless), ort.Options{}))
	r.KillWorker()
	if _, err := s.Run(t.Context(), nil); !errors.Is(err, ort.ErrCrashed) {
		t.Errorf("got %v", err)
	}
	if _, err := r.Place(t.Context(), model(t, split), ort.Options{}); err != nil {
		t.Errorf("next request: %v", err)
	}
}

func TestQNN(t *testing.T) {
	r := orttest.Runtime(t, "qnn")
	// Only the chip's own validator knows that v68 lacks 16-bit weights.
	wide := `g (uint16[1,8] x) => (uint16[1,2] y) <float s = {0.5}, uint16 z = {0}, int16 wz = {0}, int16[8,2] w = {1,2,3,4,5,6,7,8,1,2,3,4,5,6,7,8}> {
		a = DequantizeLinear(x, s, z) b = DequantizeLinear(w, s, wz) [mm] c = MatMul(a, b) y = QuantizeLinear(c, s, z)
	}`
	for _, skip := range []bool{false, true} {
		place := func(text, soc string) []string {
			qnn := ort.Provider{Name: "qnn", Options: map[string]string{"soc_model": soc}}
			return placed(must(r.Place(t.Context(), model(t, text), ort.Options{Providers: []ort.Provider{qnn}, SkipCompile: skip})))
		}
		if got, want := place(split, "60"), []string{"cpu:b", "qnn:a", "qnn:c"}; !slices.Equal(got, want) {
			t.Errorf("SkipCompile %v: got %v, want %v", skip, got, want)
		}
		if old, recent := place(wide, "30"), place(wide, "60"); !slices.Contains(old, "cpu:mm") || !slices.Contains(recent, "qnn:mm") {
			t.Errorf("SkipCompile %v: v68 gives %v, v73 gives %v", skip, old, recent)
		}
	}
}

// TestInstalledProviders runs a model on whichever accelerators are installed.
func TestInstalledProviders(t *testing.T) {
	r := orttest.Runtime(t)
	info := must(r.Info(t.Context()))
	x := must(tensorvalue.New([]int64{1, 2}, []float32{-1, 2}))
	want := must(tensorvalue.New([]int64{1, 2}, []float32{0, 2}))
	for _, p := range []ort.Provider{{Name: "qnn"}, {Name: "webgpu"}, {Name: "openvino", Device: "cpu"}} {
		t.Run(p.Name, func(t *testing.T) {
			if !info.Has(p.Name) {
				t.Skip("not installed")
			}
			if err := r.Check(t.Context(), p); err != nil {
				t.Fatal(err)
			}
			relu := model(t, `g (float[1,2] x) => (float[1,2] y) { y = Relu(x) }`)
			got := must(r.Run(t.Context(), relu, ort.Options{Providers: []ort.Provider{p}}, map[string]ort.Value{"x": tensor(x)}))
			values, wanted := must(got[0].Tensor.Float64s()), must(want.Float64s())
			if !slices.EqualFunc(values, wanted, func(a, b float64) bool { return max(a-b, b-a) < 0.01 }) {
				t.Errorf("got %v, want %v", values, wanted)
			}
		})
	}
}

func BenchmarkPlace(b *testing.B) {
	r, m := orttest.Runtime(b, "qnn"), model(b, split)
	qnn := []ort.Provider{{Name: "qnn"}}
	for _, c := range []struct {
		name    string
		options ort.Options
	}{
		{"cpu", ort.Options{Threads: 1}},
		{"qnn", ort.Options{Threads: 1, Providers: qnn}},
		{"qnn-skip-compile", ort.Options{Threads: 1, Providers: qnn, SkipCompile: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				must(r.Place(b.Context(), m, c.options))
			}
		})
	}
}
