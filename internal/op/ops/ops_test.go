package ops_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// parseNode returns the last of some nodes, which gives y.
func parseNode(t *testing.T, opset int, inputs, nodes string) *graph.Node {
	t.Helper()
	const layout = `<ir_version: 10, opset_import: ["" : %d, "com.microsoft" : 1]> g (%s) => (y) { %s }`
	return modeltest.Parse(t, fmt.Sprintf(layout, opset, inputs, nodes)).Graph().Value("y").Producer()
}

func constantsOf(n *graph.Node) ops.Constants {
	values := make([]*tensorvalue.Value, len(n.Inputs()))
	for i, v := range n.Inputs() {
		if t := v.Constant(); t != nil {
			values[i], _ = t.Value()
		}
	}
	return ops.Given(n, values)
}

func show[T any](value T, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return fmt.Sprint(value)
}

// decode gives what the decoder for the node's operator makes of it, with an input of shape [1,2,6,8].
func decode(n *graph.Node) string {
	shape, c := []int64{1, 2, 6, 8}, constantsOf(n)
	switch n.Op() {
	case "ReduceMean":
		return show(ops.ReduceOf(n, c, 4))
	case "Slice":
		s, err := ops.SliceOf(n, c, 4)
		if err != nil {
			return show(s, err)
		}
		return fmt.Sprint(s.Ranges(shape)[2:])
	case "Split":
		return show(ops.SplitOf(n, c, 8))
	case "Pad":
		p, err := ops.PadOf(n, c, 4)
		fill, _ := ops.PadValue(n, c)
		return show(fmt.Sprint(p, fill), err)
	case "Clip":
		return show(ops.ClipOf(n, c))
	case "Transpose":
		return show(ops.Perm(n, 4))
	case "Softmax":
		first, end, err := ops.SoftmaxAxes(n, 4)
		return show([]int{first, end}, err)
	case "Shape":
		return fmt.Sprint(ops.ShapeRange(n, 4))
	case "Cast":
		return ops.Elem(n, "to").String()
	case "Resize", "Upsample":
		r, err := ops.ResizeOf(n, c, 4)
		if err != nil {
			return show(r, err)
		}
		output, _ := r.Output(shape)
		return fmt.Sprint(r.Coordinates, output)
	}
	w, err := ops.WindowOf(n, []int64{3})
	switch {
	case err != nil:
		return show(w, err)
	case n.Is("ConvTranspose"):
		return fmt.Sprint(w.Transposed(0, 6))
	}
	begin, end := w.Padding(0, 6)
	return fmt.Sprint(w.Output(0, 6), begin, end)
}

func TestDecoders(t *testing.T) {
	ints := func(name, values string) string {
		return fmt.Sprintf("%s = Constant<value = int64[%d] {%s}>() ", name, strings.Count(values, ",")+1, values)
	}
	for _, test := range []struct {
		opset       int
		nodes, want string
	}{
		{13, "y = ReduceMean<axes = [-1, 1, 3]>(x)", "{[1 3] true}"},
		{18, ints("a", "-2") + "y = ReduceMean<keepdims = 0>(x, a)", "{[2] false}"},
		{18, "y = ReduceMean(x)", "{[0 1 2 3] true}"},
		{18, "y = ReduceMean<noop_with_empty_axes = 1>(x)", "{[] true}"},
		{18, "y = ReduceMean(x, x)", "error: an input is not constant"},
		{13, "y = ReduceMean<axes = [4]>(x)", "error: axis 4 is out of range for rank 4"},

		{9, "y = Slice<starts = [1], ends = [100], axes = [3]>(x)", "[{0 1 6} {1 1 7}]"},
		{13, ints("s", "-1") + ints("e", "-9223372036854775808") + ints("k", "-3") + "y = Slice(x, s, e, s, k)", "[{0 1 6} {7 -3 3}]"},
		{13, ints("s", "0") + `y = Slice(x, s, s, "", s)`, "error: steps holds a 0"},
		{13, ints("s", "0") + ints("e", "1, 1") + "y = Slice(x, s, e)", "error: starts, ends, axes and steps must be equally long"},
		{9, "y = Slice<starts = [0, 0], ends = [1, 1], axes = [3, -1]>(x)", "error: axes [3 -1] name axis 3 twice"},

		{11, "y, z = Split<split = [3, 5]>(x)", "[3 5]"},
		{13, "y, z = Split(x)", "[4 4]"},
		{13, "y, z, w = Split(x)", "error: an axis of size 8 cannot be split evenly in 3"},
		{18, "y, z, w = Split<num_outputs = 3>(x)", "[3 3 2]"},
		{18, "y, z = Split<num_outputs = 3>(x)", "error: num_outputs is 3"},
		{13, ints("s", "3, 4") + "y, z = Split(x, s)", "error: split [3 4] adds up to 7"},

		{2, "y = Pad<pads = [0, 0, 1, 2, 0, 0, 3, 4], value = 5.0>(x)", "{constant [0 0 1 2] [0 0 3 4]} float32[] {5}"},
		{18, ints("p", "1, -2") + ints("a", "-1") + `y = Pad<mode = "edge">(x, p, "", a)`, "{edge [0 0 0 1] [0 0 0 -2]} <nil>"},
		{13, ints("p", "1, 2") + "y = Pad(x, p)", "error: pads has 2 values, but 4 axes need 8"},

		{6, "y = Clip<max = 6.0>(x)", "{-Inf 6}"},
		{13, "low = Constant<value_float = 1.5>() y = Clip(x, low)", "{1.5 +Inf}"},
		{13, `y = Clip(x, "", x)`, "error: an input is not constant"},

		{13, "y = Transpose(x)", "[3 2 1 0]"},
		{13, "y = Transpose<perm = [0, 1, 1, 2]>(x)", "error: perm [0 1 1 2] is not a permutation"},
		{11, "y = Softmax(x)", "[1 4]"},
		{13, "y = Softmax(x)", "[3 4]"},
		{15, "y = Shape<start = -3, end = 9>(x)", "1 4"},
		{1, `y = Cast<to = "FLOAT">(x)`, "float32"},
		{13, "y = Cast<to = 7>(x)", "int64"},

		{7, "y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)", "asymmetric[1 2 12 12]"},
		{10, "s = Constant<value = float[4] {1, 1, 0.5, 0.7}>() y = Resize(x, s)", "asymmetric[1 2 3 5]"},
		{18, ints("s", "4, 4") + `y = Resize<axes = [2, 3], keep_aspect_ratio_policy = "not_larger">(x, "", "", s)`, "half_pixel[1 2 3 4]"},
		{13, `y = Resize(x, "", x)`, "error: an input is not constant"},
		{13, "y = Resize(x)", "error: scales or sizes must have 4 values"},

		{21, "y = Conv<strides = [2], pads = [1, 0]>(x, x)", "3 1 0"},
		{21, `y = Conv<strides = [2], auto_pad = "SAME_LOWER">(x, x)`, "3 1 0"},
		{21, `y = Conv<dilations = [2], auto_pad = "SAME_UPPER">(x, x)`, "6 2 2"},
		{21, "y = MaxPool<kernel_shape = [1], strides = [3], ceil_mode = 1>(x)", "2 0 0"},
		{21, "y = MaxPool<kernel_shape = [3], strides = [2], ceil_mode = 1>(x)", "3 0 0"},
		{21, "y = ConvTranspose<strides = [2], output_padding = [1], pads = [1, 1]>(x, x)", "12 1 1"},
		{21, "y = ConvTranspose<strides = [2], output_shape = [12]>(x, x)", "12 1 0"},
		{21, "y = Conv<strides = [1, 1]>(x, x)", "error: strides has 2 values"},
		{21, "y = Conv<strides = [0]>(x, x)", "error: strides [0] holds a value below 1"},
		{21, `y = Conv<auto_pad = "SAME">(x, x)`, `error: auto_pad is "SAME"`},
	} {
		got := decode(parseNode(t, test.opset, "float[1,2,6,8] x", test.nodes))
		if got != test.want && (!strings.HasPrefix(test.want, "error") || !strings.HasPrefix(got, test.want)) {
			t.Errorf("%s at opset %d\n got %s\nwant %s", test.nodes, test.opset, got, test.want)
		}
	}
}

func TestClampSelectsWhatALoopWould(t *testing.T) {
	bounds := []int64{math.MinInt64, -9, -5, -2, -1, 0, 1, 4, 5, 9, math.MaxInt64}
	const size = 5
	for _, step := range []int64{-3, -1, 1, 2} {
		place := func(i int64) int64 {
			if i < 0 {
				i += size
			}
			return min(max(i, -1), size)
		}
		for _, start := range bounds {
			for _, end := range bounds {
				var want, got []int64
				first := max(place(start), 0)
				if step < 0 {
					first = min(first, size-1)
				}
				for i := first; (place(end)-i)*step > 0; i += step {
					want = append(want, i)
				}
				r := ops.Clamp(start, end, step, size)
				for i := range r.Len {
					got = append(got, r.Start+i*r.Step)
				}
				if !slices.Equal(got, want) {
					t.Errorf("[%d:%d:%d] selects %v, want %v", start, end, step, got, want)
				}
			}
		}
	}
}

func TestClasses(t *testing.T) {
	classes := []struct {
		name string
		has  func(*graph.Node) bool
	}{
		{"unary", ops.IsUnary}, {"broadcast", ops.IsBroadcast}, {"commutative", ops.IsCommutative},
		{"reduce", ops.IsReduce}, {"reshape", ops.IsReshape}, {"random", ops.IsRandom},
		{"quantize", ops.IsQuantize}, {"dequantize", ops.IsDequantize},
		{"training", func(n *graph.Node) bool { return ops.IsTraining(n, constantsOf(n)) }},
	}
	for nodes, want := range map[string]string{
		"y = Relu(x)":                              "unary",
		"y = com.microsoft.Gelu(x)":                "",
		"y = Sub(x, x)":                            "broadcast",
		"y = Mul(x, x)":                            "broadcast commutative",
		"y = ReduceL2(x)":                          "reduce",
		"y = Flatten(x)":                           "reshape",
		"y = Bernoulli(x)":                         "random",
		"y = QuantizeLinear(x, x)":                 "quantize",
		"y = com.microsoft.DequantizeLinear(x, x)": "dequantize",
		"y = Dropout(x)":                           "",
		"y = Dropout(x, x, x)":                     "random training",
		"off = Constant<value = bool {0}>() y = Dropout(x, x, off)": "random",
		"y = BatchNormalization<training_mode = 1>(x, x, x, x, x)":  "training",
	} {
		var got []string
		for _, class := range classes {
			if class.has(parseNode(t, 21, "float[2] x", nodes)) {
				got = append(got, class.name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s is %q, want %q", nodes, got, want)
		}
	}
}
