package calls

import (
	"slices"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/quantest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestWidenedGivesTheLogitsOfEveryTokenIfItCan(t *testing.T) {
	runtime := quantest.Runtime(t)
	for tail, want := range map[string][]float64{
		"row = Reshape(last, flat)  y = Neg(row)  logits = Reshape(y, deep)": {-5, -6, -1, -2, -3, -4},
		"row = Reshape(last, line)  y = Neg(row)  logits = Reshape(y, deep)": {-1, -2},
	} {
		m, err := Widened(modeltest.Parse(t, `g (int64[1,3] input_ids, int32[1] length) => (float[1,1,2] logits, float[1,3,2] x)
			<float[3,2] table = {1, 2, 3, 4, 5, 6}, int32 one = {1}, int64[2] flat = {1, 2}, int64[1] line = {2}, int64[3] deep = {1, 1, 2}> {
			x = Gather(table, input_ids)  at = Sub(length, one)  last = Gather<axis = 1>(x, at)  `+tail+`}`), 3)
		if err != nil {
			t.Fatal(err)
		}
		tokens, _ := tensorvalue.New([]int64{1, 3}, []int64{2, 0, 1})
		results, err := runtime.Run(t.Context(), m, live.Tensors{"input_ids": tokens, "length": tensorvalue.Vector[int32](2)}, live.RunOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := results["logits"].Float64s(); !slices.Equal(got, want) || len(results) != 1 {
			t.Errorf("%s: got %v", tail, got)
		}
	}
}
