package onnxgo

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/owulveryck/onnx-go/backend/x/gorgonnx"
	"gorgonia.org/tensor"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/eval"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Each case is "opset; inputs; nodes". An input whose name starts with w is a weight.
func cases() []string {
	list := []string{
		"13; float[2,3] x; y = Add(x, x)",
		"13; float[2,3] x; y = Erf(x)",
		"13; float[2,3] x; y = Identity(x)",
		"11; float[2,3] x; y = Dropout(x)",
		"13; float[2,3] x; c = Constant<value = float[3] {1,2,3}>() y = Add(x, c)",
		"13; float[2,3] x; c = Constant<value = float {2}>() y = Mul(x, c)",
		"13; float[2,3] x; c = Constant<value = float[2,3] {1,2,3,4,5,6}>() y = Mul(x, c)",
		"13; float[2,3] x, float w; y = Mul(x, w)",
		"13; float[2,3] x, float[1] w; y = Mul(x, w)",
		"11; float[2,4] x; y = Unsqueeze<axes = [0]>(x)",
		"11; float[2,4] x; y = Unsqueeze<axes = [2,3]>(x)",
		"13; float[2,3] x; c = Constant<value_floats = [1.0,2.0,3.0]>() y = Add(x, c)",
		"13; float[2,3] x; n = Neg(x) y = LeakyRelu<alpha = 0.5>(n)",
		"13; float[2,3] x; n = Neg(x) l = LeakyRelu<alpha = 0.5>(n) y = Add(l, n)",
		"13; float[2,3] x, float[2,4] z; y = Concat<axis = 1>(x, z)",
		"13; float[2,3] x, float[2,4] z; y = Concat<axis = -1>(x, z)",
		"13; float[2,3,4] x; y = Flatten<axis = 2>(x)",
		"13; float[2,3,4] x; y = Flatten<axis = -1>(x)",
		"13; float[2,3,4] x; y = Transpose<perm = [2,0,1]>(x)",
		"11; float[2,1,4] x; y = Squeeze<axes = [1]>(x)",
		"11; float[2,4] x; y = Unsqueeze<axes = [1]>(x)",
		"11; float[2,4] x; y = Unsqueeze<axes = [-1]>(x)",
		"13; float[2,4] x; a = Constant<value = int64[1] {1}>() y = Unsqueeze(x, a)",
		"13; float[1,2,3,3] x; y = GlobalAveragePool(x)",
		"13; float[1,2,3] x; y = GlobalAveragePool(x)",
		"13; float[2,3] x, float[3,4] w; y = MatMul(x, w)",
		"13; float[2,3] x, float[3] w; y = MatMul(x, w)",
		"13; float[2,2,3] x, float[3,4] w; y = MatMul(x, w)",
		"13; float[2,3] x, float[3,4] w; y = Gemm(x, w)",
		"13; float[2,3] x, float[4,3] w, float[4] w1; y = Gemm<transB = 1, alpha = 0.5, beta = 2.0>(x, w, w1)",
		"13; float[2,3] x, float[3,4] w, float[2,4] w1; y = Gemm(x, w, w1)",
		"13; float[2,3] x, float[3,4] w, float[2,1] w1; y = Gemm(x, w, w1)",
		"13; float[1,2,3,3] x, float[2] w, float[2] w1, float[2] w2, float[2] w3; y = BatchNormalization(x, w, w1, w2, w3)",
		"13; float[3,2,3,3] x, float[2] w, float[2] w1, float[2] w2, float[2] w3; y = BatchNormalization(x, w, w1, w2, w3)",
		"13; float[1,2,3] x, float[2] w, float[2] w1, float[2] w2, float[2] w3; y = BatchNormalization(x, w, w1, w2, w3)",
		"13; float[1,2,5,5] x, float[2,1,3,3] w; y = Conv<kernel_shape = [3,3], group = 2>(x, w)",
		"13; float[1,2,5] x, float[2,2,3] w; y = Conv<kernel_shape = [3]>(x, w)",
		"13; float[1,2,5,5] x, float[4,2,3,3] w; y = Conv(x, w)",
		"13; double[2,3] x; y = Tanh(x)",
		"13; float16[2,3] x; y = Tanh(x)",
	}
	add := func(format string, variants ...string) {
		for _, variant := range variants {
			list = append(list, fmt.Sprintf(format, variant))
		}
	}
	add("13; float[2,3] x; y = %s(x)", strings.Fields("Abs Ceil Cos Exp Floor Log Neg Relu Sigmoid Sign Sin Softplus Sqrt Tanh")...)
	add("13; float[2,3] x, float[2,3] z; y = %s(x, z)", "Add", "Sub", "Mul", "Div", "Min", "Max")
	add("13; float[2,3,4,5] x, float%s z; y = Sub(x, z)", "", "[5]", "[3,1,1]", "[1,3,1,1]", "[4,5]")
	add("13; float[3,3] x, float%s z; y = Mul(x, z)", "[3]", "[1,3]", "[3,1]")
	add("13; float[2,3,4] x; y = Softmax%s(x)", "", "<axis = 2>", "<axis = 1>")
	add("11; float[2,3,4] x; y = Softmax%s(x)", "", "<axis = 2>")
	add("13; float[2,3] x; y = Softmax%s(x)", "", "<axis = 0>")
	add("13; float[2,3,4] x; s = Constant<value = %s>() r = Reshape(x, s) y = Relu(r)", "int64[2] {6,4}", "int64[2] {2,-1}", "int64[2] {-1,4}", "int64[1] {-1}", "int64[4] {2,-1,2,1}", "int64[3] {0,-1,2}")
	add("13; float[1,2,6,6] x, float[4,2,3,3] w, float[4] w1; y = Conv<kernel_shape = [3,3], %s>(x, w, w1)",
		"pads = [1,1,1,1]", "pads = [1,0,1,0]", "pads = [0,0,1,1]", "strides = [2,1]", "dilations = [2,2]", `auto_pad = "VALID"`, `auto_pad = "SAME_LOWER"`)
	add("13; float[1,2,6,6] x; y = MaxPool<kernel_shape = [3,3], %s>(x)",
		"strides = [2,2]", "pads = [1,1,1,1]", "pads = [1,0,1,0]", "dilations = [1,1]", "ceil_mode = 0", "ceil_mode = 1", `auto_pad = "SAME_LOWER"`)
	return list
}

// build returns a case's model, its inputs, and its result by our own evaluator.
func build(t *testing.T, text string) (m *graph.Model, inputs []*tensorvalue.Value, want *tensorvalue.Value) {
	parts := strings.Split(text, "; ")
	m = modeltest.Parse(t, fmt.Sprintf(`<ir_version: 7, opset_import: ["" : %s]> g (%s) => (y) { %s }`, parts[0], parts[1], parts[2]))
	g := m.Graph()
	for _, v := range g.Inputs() {
		if v.Name()[0] == 'w' {
			weight := seeded(v)
			g.RemoveInput(v)
			v.SetInitializer(graph.NewTensor(weight))
		}
	}
	inputs, want = evaluate(t, m)
	g.Outputs()[0].SetType(graph.TensorType(want.Type(), graph.Dims(want.Shape()...)...))
	return m, inputs, want
}

func seeded(v *graph.Value) *tensorvalue.Value {
	random := rand.New(rand.NewPCG(1, uint64(v.ID())))
	shape, _ := v.Type().Static()
	count, _ := tensorvalue.Count(shape)
	elements := make([]float32, count)
	for i := range elements {
		elements[i] = 0.1 + 2*random.Float32()
	}
	value, _ := tensorvalue.New(shape, elements)
	value, _ = value.Convert(v.Type().Elem)
	return value
}

// evaluate returns seeded inputs, and the first output by our own evaluator.
func evaluate(t *testing.T, m *graph.Model) (inputs []*tensorvalue.Value, output *tensorvalue.Value) {
	g, values := m.Graph(), map[*graph.Value]*tensorvalue.Value{}
	for _, v := range g.Inputs() {
		values[v] = seeded(v)
		inputs = append(inputs, values[v])
	}
	for v := range g.Initializers() {
		values[v], _ = v.Initializer().Value()
	}
	for n := range g.Nodes() {
		var operands []*tensorvalue.Value
		for _, v := range n.Inputs() {
			operands = append(operands, values[v])
		}
		results, err := eval.Run(n, operands)
		if err != nil {
			t.Fatal(err)
		}
		values[n.Output(0)] = results[0]
	}
	return inputs, values[g.Outputs()[0]]
}

func dense(v *tensorvalue.Value) tensor.Tensor {
	var shape []int
	for _, size := range v.Shape() {
		shape = append(shape, int(size))
	}
	if len(shape) == 0 {
		return tensor.New(tensor.FromScalar(v.At(0)))
	}
	if doubles, err := tensorvalue.Data[float64](v.Clone()); err == nil {
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(doubles))
	}
	floats, _ := tensorvalue.Data[float32](v.Clone())
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(floats))
}

func runOnBackend(m *graph.Model, inputs []*tensorvalue.Value, want *tensorvalue.Value) error {
	backend := gorgonnx.NewGraph()
	model, err := decode(m, backend)
	for i := 0; err == nil && i < len(inputs); i++ {
		err = model.SetInput(i, dense(inputs[i]))
	}
	if err != nil {
		return err
	}
	if err := backend.Run(); err != nil {
		return err
	}
	outputs, err := model.GetOutputTensors()
	if err != nil {
		return err
	}
	got, _ := outputs[0].Data().([]float64)
	floats, _ := outputs[0].Data().([]float32)
	for _, element := range floats {
		got = append(got, float64(element))
	}
	wanted, _ := want.Float64s()
	near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-4*(1+math.Abs(b)) }
	if !slices.Equal(outputs[0].Shape(), dense(want).Shape()) || !slices.EqualFunc(got, wanted, near) {
		return errors.New("wrong values")
	}
	return nil
}

const caseVariable = "ONNXGO_TEST_CASE"

// The backend may panic beyond recovery, so each case runs in a process of its own.
func TestProfileAgreesWithTheBackend(t *testing.T) {
	if index, err := strconv.Atoi(os.Getenv(caseVariable)); err == nil {
		if err := runOnBackend(build(t, cases()[index])); err != nil {
			t.Fatal(err)
		}
		return
	}
	for i, text := range cases() {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), caseVariable+"="+strconv.Itoa(i))
		output, failure := child.CombinedOutput()
		m, _, _ := build(t, text)
		if refusal := check(m); errors.Is(refusal, ErrRefused) != (failure != nil) {
			t.Errorf("%s\npredicted: %v\nbackend: %.200s", text, refusal, output)
		}
	}
}
