package quantize_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/quantize"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// QNN takes blocks in integers only in a MatMul of rank 2 to 4, and each of these is something else.
const products = `<ir_version: 8, opset_import: ["" : 17]>
	g (float[1,2,1,2,64] x, float[64,32] w1, float[64,32] w2, float[64] wb2, float[256,8] w3) => (float[8] y)
	<int64[2] rows = {4, 32}, int64[1] flat = {256}> {
		a = MatMul(x, w1)
		b = Reshape(a, rows)
		[dense] c = Gemm<transB = 1>(b, w2, wb2)
		d = Reshape(c, flat)
		y = MatMul(d, w3)
	}`

func TestFourBitBlocksKeepToIntegersOnEveryChip(t *testing.T) {
	orttest.Runtime(t, "qnn")
	r := quantest.Runtime(t)
	for _, soc := range []string{"", "SM8635", "QCS6490"} {
		result := run(t, r, products, epcompat.Target{EP: "qnn", SoC: soc}, quantize.Options{Precision: quantize.W4A16, Quick: true, Verify: true})
		wantSQNR(t, result, 14)
		if result.Verified == nil || result.Verified.Outputs[0].SQNR < 12 || result.Placement.Verdict() != epcompat.Whole {
			t.Fatalf("%s: %s, %+v", soc, result.Placement.Verdict(), result.Verified)
		}
		matmuls := nodes(result.Model, "MatMul")
		for _, n := range matmuls {
			weights := n.Input(1).Producer()
			multiples := quant.Of(weights).Scale.Producer().Input(0).Constant()
			if len(matmuls) != 3 || quant.BlockSize(weights) != 32 || multiples.Type() != tensorvalue.Uint8 {
				t.Errorf("%s: %s of %d has the multiples %v", soc, n.Path(), len(matmuls), multiples)
			}
		}
	}
}

func TestAGemmCanBePinnedToFourBits(t *testing.T) {
	for _, name := range []string{"dense", "Gemm", "c"} {
		o := quantize.Options{Quick: true, Pins: []quantize.Pin{{Nodes: name, Precision: quantize.W4A16}}}
		blocks := 0
		for _, n := range nodes(run(t, quantest.Runtime(t), products, qnn, o).Model, "DequantizeLinear") {
			if quant.BlockSize(n) > 0 {
				blocks++
			}
		}
		if blocks != 1 {
			t.Errorf("the pin of %s gives %d weights blocks", name, blocks)
		}
	}
}
