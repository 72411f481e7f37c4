package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/cli"
	"github.com/onnxtool/onnxtool/internal/runtime/randomgraph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// commandLines are what can be asked about a model without a runtime. They
// read IN, and write to files that start with OUT.
var commandLines = []string{
	"inspect IN --cost",
	"inspect IN --nodes",
	"check IN --weights",
	"compat IN --ep qnn --nodes",
	"compat IN --ep coreml,nnapi,xnnpack,webnn,cuda,dml,webgpu,openvino,tensorrt,migraphx,onednn",
	"simplify IN -o OUT.onnx",
	"convert IN --opset 23 --fp16 -o OUT.onnx",
	"convert IN --opset 11 --standard-ops -o OUT.onnxtxt",
	"fit IN --ep qnn --allow approximate,interface,freeze -o OUT.onnx",
	"diff IN IN",
	"view IN -o OUT.html",
}

// furtherLines are fuzzed too, but not run on the extreme models, where each line takes seconds.
var furtherLines = []string{
	"fit IN --ep webgpu --format json -o OUT.onnx",
	"convert IN --opset 22 --bf16 --convert-io -o OUT.json",
	"extract IN --inputs #0 -o OUT.onnx",
	"edit IN --dynamic batch --store-shapes --dry-run",
	"merge IN IN --dry-run",
	"view IN --ep qnn --around #0 -o OUT.svg",
}

func arguments(line, model string) []string {
	paths, args := strings.NewReplacer("IN", model, "OUT", model+".out"), strings.Fields(line)
	for i, arg := range args {
		args[i] = paths.Replace(arg)
	}
	return args
}

// seedModels returns random graphs, and the models that the other packages' tests keep as text.
func seedModels(t testing.TB) (models [][]byte) {
	for seed := range uint64(20) {
		models = append(models, modeltest.Marshal(t, randomgraph.New(seed, randomgraph.Options{Steps: 6}).Model, onnxpb.Binary))
	}
	heading, comment := regexp.MustCompile(`(?m)^(--|==) .*$`), regexp.MustCompile(`(?m)^#.*$`)
	err := filepath.WalkDir(testenv.Root(t), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, "testdata") || !strings.HasPrefix(filepath.Ext(path), ".txt") {
			return err
		}
		content, err := os.ReadFile(path)
		for _, text := range heading.Split(comment.ReplaceAllString(string(content), ""), -1) {
			if !strings.Contains(text, "opset_import") {
				text = `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]> ` + text
			}
			if model, err := onnxpb.Unmarshal([]byte(text), onnxpb.Syntax); err == nil {
				models = append(models, marshal(t, model))
			}
		}
		return err
	})
	if err != nil || len(models) < 100 {
		t.Fatalf("found %d models: %v", len(models), err)
	}
	return models
}

func marshal(t testing.TB, model *onnxpb.ModelProto) []byte {
	data, err := onnxpb.Marshal(model, onnxpb.Binary)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t testing.TB, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// asText shows a failing model, since the same fuzz input gives another once the seed models change.
func asText(data []byte) []byte {
	model, err := onnxpb.Unmarshal(data, onnxpb.Binary)
	if err == nil {
		data, err = onnxpb.Marshal(model, onnxpb.Syntax)
	}
	if err != nil {
		return []byte(err.Error())
	}
	return data
}

// runCommands fails if a command panics, or makes an invalid model of a valid one.
func runCommands(t *testing.T, data []byte) {
	path := writeFile(t, "model.onnx", data)
	valid := cli.Run([]string{"check", path}, io.Discard, io.Discard) == 0
	for _, line := range slices.Concat(commandLines, furtherLines) {
		var said strings.Builder
		args := arguments(line, path)
		status := cli.Run(args, io.Discard, &said)
		if strings.Contains(said.String(), "--help`") {
			t.Fatalf("%s: %s", line, &said)
		}
		if valid && status == 0 && slices.Contains(args, path+".out.onnx") && cli.Run([]string{"check", path + ".out.onnx"}, &said, &said) != 0 {
			t.Errorf("%s breaks a valid model:\n%s\n%s", line, &said, asText(data))
		}
	}
}

func FuzzCommands(f *testing.F) {
	seeds := seedModels(f)
	for i := range 12 {
		f.Add(uint16(i*len(seeds)/12), uint64(i), []byte{})
	}
	// The patch overwrites bytes, for faults that no well-formed message has.
	f.Fuzz(func(t *testing.T, which uint16, seed uint64, patch []byte) {
		model, err := onnxpb.Unmarshal(seeds[int(which)%len(seeds)], onnxpb.Binary)
		if err != nil {
			t.Fatal(err)
		}
		mutate(model, seed+uint64(which)<<32)
		data := marshal(t, model)
		copy(data[seed%uint64(len(data)+1):], patch)
		runCommands(t, data)
	})
}

// FuzzFlags covers the flags that have a syntax of their own, and name no file.
func FuzzFlags(f *testing.F) {
	flags := []string{
		"inspect IN --dim", "inspect IN --shape", "inspect IN --node", "inspect IN --attr", "inspect IN --tensor",
		"edit IN --dry-run --dynamic", "edit IN --dry-run --rename", "edit IN --dry-run --add-output a --type",
		"compat IN --ep qnn --soc", "compat IN --ep qnn --ep-option", "compat IN --ep qnn --ort-version", "compat IN --ep qnn --ep-version",
		"simplify IN --dry-run --max-growth", "fit IN --ep qnn --dry-run --allow interface --cap", "merge IN IN --dry-run --join",
	}
	for i, value := range []string{"n=2", "x=1,3", "#0", "#0:alpha", "w", "x:1=m", "a=b", "a=float32[n,3]", "v73", "k=v", "1.29", "2.7.0", "1MiB", "a=4", "y=x"} {
		f.Add(uint8(i), value)
	}
	model := modeltest.Parse(f, `g (float[n,3] x) => (float[n,3] y) <float w = {2}> { a = Elu<alpha = 0.5>(x) y = Mul(a, w) }`)
	path := modeltest.File(f, model)
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		var said strings.Builder
		args := append(arguments(flags[int(which)%len(flags)], path), value)
		if status := cli.Run(args, io.Discard, &said); status == 2 && (said.Len() == 0 || strings.Contains(said.String(), "onnxtool: unknown flag")) {
			t.Errorf("%q fails with %q", args, &said)
		}
	})
}

// TestOddNodes keeps what fuzzing has found.
func TestOddNodes(t *testing.T) {
	for _, text := range []string{
		`g (float[2] x) => (float[2] y) { y = Add() }`,
		`<ir_version: 10, opset_import: ["com.microsoft": 1]> g (float[2,2] x) => (float[2,2] y) { y = com.microsoft.FusedGemm<activation = "Relu">(x, x, x) }`,
		`<ir_version: 10, opset_import: ["s": 21]> g (uint8[2,2] x, float s, uint8[2] z) => (float[2,2] y) { y = DequantizeLinear(x, s, z) }`,
		`g (float[1,1,0,2] x, float[1,2,4,2] grid) => (float[1,1,2,4] y) { y = GridSample<mode = "cubic">(x, grid) }`,
		`g (float[2] x) => (float[2] y) { y = LayerNormalization<axis = -9223372036854775808>(x, x) }`,
		`<ir_version: 10, opset_import: ["": 21]> g (float[3] w) => (float[3] y) <uint8[3] w = {1, 2, 3}> { y = Relu(w) }`,
		`<ir_version: 10, opset_import: []> g (float[2] x) => () { y = com.microsoft.FastGelu(x) }`,
		`<ir_version: 10, opset_import: ["my": 1]> g (float[2] x) => (float[2] x) {} <domain: "my", opset_import: ["": 21]> F (a) => (b) { b = Relu(a) }`,
		`<ir_version: 10, opset_import: ["com.microsoft": 1]> g (uint8[2,2] x, float s, uint8[2] z) => (float[2,2] y) { y = DequantizeLinear(x, s, z) }`,
		`g (float[2,2] x) => () { = Gemm(x, x, x) }`,
		`g (int64[3] x) => (int64[3] y) <int64 w = {6}> { r = Div(x, w, w) y = Sub(x, r) }`,
		`g (float[2] x) => (int64[1] y) <float[2,2] y> { y = Shape(x) }`,
		`g (float[2] x) => (float[2] y) <float[2] ghost> { y = Add(x, ghost) }`,
	} {
		runCommands(t, modeltest.Marshal(t, modeltest.Parse(t, text), onnxpb.Binary))
	}
}
