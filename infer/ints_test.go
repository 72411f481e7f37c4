package infer_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/attr"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestInts(t *testing.T) {
	const inputs = `g (float[1,1,6,6] x, float[n,1,h,w] d, float[2,1,3,3] k, float[1,2,3,3] kt, int64[2] bounds, float[] any) => (y) <int64[1] last = {-1}>`
	for _, c := range []struct {
		opset      int
		node, name string
		want       any // the list as text, or an error
	}{
		{21, `y = Conv(d, k)`, "kernel_shape", "[3 3]"},
		{21, `y = Conv(d, k)`, "strides", "[1 1]"},
		{21, `y = Conv(d, k)`, "pads", "[0 0 0 0]"},
		{21, `y = Conv<pads = [1, 2, 3, 4]>(any, k)`, "pads", "[1 2 3 4]"},
		{21, `y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, k)`, "pads", "[0 0 1 1]"},
		{21, `y = Conv<auto_pad = "SAME_LOWER">(d, k)`, "pads", "[1 1 1 1]"},
		{21, `y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(d, k)`, "pads", infer.ErrVaries},
		{21, `y = Conv(x, k)`, "output_padding", attr.ErrMissing},
		{21, `y = ConvTranspose<output_shape = [6, 8]>(x, kt)`, "pads", "[1 0 1 0]"},
		{21, `y = ConvTranspose<auto_pad = "SAME_UPPER", strides = [2, 2]>(d, kt)`, "pads", "[0 0 1 1]"},
		{21, `y = MaxPool<kernel_shape = [2, 2]>(x)`, "dilations", "[1 1]"},
		{21, `y = Transpose(d)`, "perm", "[3 2 1 0]"},
		{21, `y = Transpose(any)`, "perm", infer.ErrVaries},
		{11, `y = ReduceSum<axes = [-1]>(x)`, "axes", "[-1]"},
		{21, `y = ReduceSum(x, last)`, "axes", "[-1]"},
		{21, `y = ReduceSum(x)`, "axes", "[0 1 2 3]"},
		{21, `y = ReduceSum<noop_with_empty_axes = 1>(x)`, "axes", "[]"},
		{21, `y = ReduceSum(x, bounds)`, "axes", infer.ErrVaries},
		{21, `y = Slice(x, bounds, bounds)`, "axes", "[0 1]"},
		{9, `y = Slice<starts = [0], ends = [1]>(x)`, "steps", "[1]"},
		{21, `y = Squeeze(x)`, "axes", "[0 1]"},
		{21, `y = Squeeze(d)`, "axes", infer.ErrVaries},
		{13, `y, z = Split<axis = -1>(x)`, "split", "[3 3]"},
		{21, `y = Flatten(x)`, "axis", attr.ErrKind},
	} {
		m := modeltest.Parse(t, fmt.Sprintf(`<ir_version: 10, opset_import: ["": %d]> %s { %s }`, c.opset, inputs, c.node))
		facts, err := infer.Run(m, infer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		list, err := facts.Ints(m.Graph().Outputs()[0].Producer(), c.name)
		if want, fails := c.want.(error); fails && !errors.Is(err, want) || !fails && (err != nil || fmt.Sprint(list) != c.want) {
			t.Errorf("%s of %s: got %v, %v; want %v", c.name, c.node, list, err, c.want)
		}
	}
}
