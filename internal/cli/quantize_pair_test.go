package cli

import (
	"path/filepath"
	"testing"

	"github.com/onnxtool/onnxtool/internal/model/npy"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestQuantizeTakesTheFolderOfADecoder(t *testing.T) {
	orttest.Runtime(t)
	model := modelFile(t, `g (int64[1,s] input_ids, float[1,p,4] past) => (float[1,s,6] logits, float[1,t,4] present)
		<float[6,4] table = {`+modeltest.Numbers(24, 1)+`}, float[4,6] head = {`+modeltest.Numbers(24, 2)+`}> {
		x = Gather(table, input_ids)  present = Concat<axis = 1>(past, x)  keys = Transpose<perm = [0, 2, 1]>(present)
		scores = MatMul(x, keys)  weights = Softmax(scores)  y = MatMul(weights, present)  logits = MatMul(y, head) }`)
	folder := t.TempDir()
	floats, out, feed := filepath.Join(folder, "floats"), filepath.Join(folder, "out"), filepath.Join(folder, "tokens.npz")
	tokens, mask := tensorvalue.Vector[int32](1, 4, 2, 0, 5, 3, 99), tensorvalue.Vector[int64](1, 1, 1, 1, 1, 1, 0)
	if err := npy.WriteFile(feed, []npy.Array{{Name: "input_ids", Value: tokens}, {Name: "attention_mask", Value: mask}}); err != nil {
		t.Fatal(err)
	}
	run("decoder", model, "--context", "8", "--prefill", "2", "--apart", "head", "--no-verify", "-o", floats).expect(t, statusDone, "head.onnx")
	original := filepath.Join(folder, "decode.onnx")
	run("simplify", model, "-o", original).expect(t, statusDone)
	run("decoder", original, "--context", "8", "--no-verify", "-o", folder).expect(t, statusFailed, "would replace the original decode.onnx")
	quantize := func(path string, more ...string) outcome {
		return run(append([]string{"quantize", path, "--ep", "qnn", "--quick"}, more...)...)
	}
	quantize(filepath.Join(floats, "decoder.json"), "--feed", feed, "-o", out).expect(t, statusDone, "The caches hold uint16", "head.onnx", "Wrote")
	quantize(out, "--feed", feed, "--dry-run").expect(t, statusFailed, "quantized already")
	quantize(floats, "-o", out).expect(t, statusFailed, "numpy.save")
	quantize(floats, "--feed", feed, "-o", floats).expect(t, statusFailed, "would replace the float graphs")
	quantize(floats, "--feed", feed, "-o", out+".onnx").expect(t, statusFailed, "name a folder")
	quantize(filepath.Join(floats, "head.onnx"), "--feed", feed, "--dry-run").expect(t, statusFailed, "name its folder")
}
