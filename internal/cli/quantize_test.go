package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/orttest"
)

func TestQuantizeWritesOnlyWhatIsGood(t *testing.T) {
	orttest.Runtime(t)
	const head = `<ir_version: 8, opset_import: ["" : 17]> g (float[2] x) => (float[2] y) `
	good := modelFile(t, head+`<float[2,2] w = {1, 0.3, -0.7, 2}> { p = MatMul(x, w)  y = Softplus(p) }`)
	bad := modelFile(t, head+`<float far = {400000.5}> { up = Add(x, far)  a = Abs(up)  y = Sub(a, far) }`)
	feed, out, choices := overflowingFeed(t), filepath.Join(t.TempDir(), "out.onnx"), filepath.Join(t.TempDir(), "choices.json")
	quantize := func(model string, more ...string) outcome {
		return run(append([]string{"quantize", model, "--ep", "qnn", "--soc", "SM8635", "-o", out}, more...)...)
	}

	run("compat", good, "--ep", "qnn", "--soc", "SM8635").expect(t, 0, "onnxtool quantize")
	quantize(good).expect(t, 2, "real samples", "--feed")
	quantize(good, "--feed", feed, "--pin", "p").expect(t, 2, "--pin Softmax=w8a16")
	quantize(good, "--feed", feed, "--save-choices", good).expect(t, 2, "would replace a model")
	quantize(good, "--feed", feed, "--save-choices", out+".data").expect(t, 2, "or its weights")
	quantize(good, "--feed", feed, "--save-choices", filepath.Join(out+".d", "choices.json")).expect(t, 2, "create its folder")
	weights := filepath.Join(t.TempDir(), "model.onnx_data")
	if err := os.WriteFile(weights, []byte("weights"), 0o600); err != nil {
		t.Fatal(err)
	}
	quantize(good, "--feed", feed, "--save-choices", weights).expect(t, 2, "no file of choices")
	quantize(good, "--feed", feed, "--choices", good).expect(t, 2, "--choices")
	quantize(bad, "--feed", feed).expect(t, 1, "nothing was written")
	if _, err := os.Stat(out); err == nil {
		t.Fatal("a failed run wrote the model")
	}

	quantize(good, "--feed", feed, "--pin", "p=w8a8", "--save-choices", choices).expect(t, 0, "whole", " dB", "Wrote")
	expectInFile(t, choices, `"p": "w8a8"`)
	var document struct {
		Outputs  []struct{ SQNR float64 }
		Products map[string]int `json:"product_inputs_by_bits"`
		Output   struct{ Bytes int }
	}
	quantize(good, "--feed", feed, "--choices", choices, "--format", "json").expect(t, 0).decode(t, &document)
	if len(document.Outputs) != 1 || document.Outputs[0].SQNR < 25 || document.Products["8"] != 2 || document.Output.Bytes == 0 {
		t.Errorf("got %+v", document)
	}
	quantize(out, "--feed", feed).expect(t, 2, "quantized already")
}
