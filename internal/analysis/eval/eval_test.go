package eval

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An example is one line of testdata/nodes.txt.
type example struct {
	line, want string
	model      *graph.Model
}

func examples(t testing.TB) (all []example) {
	t.Helper()
	text, err := os.ReadFile("testdata/nodes.txt")
	if err != nil {
		t.Fatal(err)
	}
	form := regexp.MustCompile(`^(?:(\d+): )?(.*) \((.*)\) => (.*)$`)
	literal := regexp.MustCompile(`_|(\w+(?:\[.*?\])?) (\{.*?\})`)
	for line := range strings.SplitSeq(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		parts := form.FindStringSubmatch(line)
		opset, op, want := parts[1], parts[2], parts[4]
		if opset == "" {
			opset = "21"
		}
		var constants, inputs, outputs []string
		for i, in := range literal.FindAllStringSubmatch(parts[3], -1) {
			name := `""`
			if in[0] != "_" {
				name = fmt.Sprint("x", i)
				constants = append(constants, in[1]+" "+name+" = "+in[2])
			}
			inputs = append(inputs, name)
		}
		for i := range strings.Split(want, " ; ") {
			outputs = append(outputs, fmt.Sprint("y", i))
		}
		all = append(all, example{line, want, modeltest.Parse(t, fmt.Sprintf(
			`<ir_version: 10, opset_import: ["": %s, "com.microsoft": 1]> g () => (%s) <%s> { %[2]s = %[4]s (%s) }`,
			opset, strings.Join(outputs, ", "), strings.Join(constants, ", "), op, strings.Join(inputs, ", ")))})
	}
	return all
}

func describe(outputs []*tensor, err error) string {
	if errors.Is(err, ErrUnsupported) {
		return "declined"
	}
	if err != nil {
		return "invalid"
	}
	var texts []string
	for _, v := range outputs {
		texts = append(texts, v.String())
	}
	return strings.Join(texts, " ; ")
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		outputs, err := evaluate(e.model, generous)
		if got := describe(outputs, err); got != e.want {
			t.Errorf("%s\n\tgot %s (%v)", e.line, got, err)
		}
	}
}

// inRuntime runs a model whose inputs are all constants. It fails where the runtime has no kernel.
func inRuntime(t *testing.T, m *graph.Model) ([]*tensor, error) {
	t.Helper()
	return orttest.Try(t, modeltest.Marshal(t, m, onnxpb.Binary), nil)
}

func sameResults(got, want []*tensor) bool {
	return slices.EqualFunc(got, want, func(a, b *tensor) bool { return a.Type() == b.Type() && agree(a, b) })
}

func TestExamplesAgreeWithRuntime(t *testing.T) {
	for _, e := range examples(t) {
		got, err := evaluate(e.model, generous)
		if err != nil || e.model.Opset("") < 7 { // the runtime begins at opset 7
			continue
		}
		if want, err := inRuntime(t, e.model); err != nil || !sameResults(got, want) {
			t.Errorf("%s\n\tthe runtime gives %v (%v)", e.line, want, err)
		}
	}
}

func TestSupports(t *testing.T) {
	const branches = "If <then_branch = a () => (r) { r = %s }, else_branch = b () => (s) { s = Neg(k) }> (c)"
	for node, want := range map[string]bool{
		"Erf(x)":                                     true,
		"Bernoulli(x)":                               false,
		"NoSuchOp(x)":                                false,
		"com.microsoft.Gelu(x)":                      false,
		fmt.Sprintf(branches, "Abs(k)"):              true,
		fmt.Sprintf(branches, "Abs(x)"):              false,
		fmt.Sprintf(branches, "RandomNormalLike(k)"): false,
	} {
		m := modeltest.Parse(t, "g (float x, bool c) => (y) <float k = {1}> { y = "+node+" }")
		if got := Supports(m.Graph().Outputs()[0].Producer()); got != want {
			t.Errorf("Supports(%s) = %v", node, got)
		}
	}
}

// A transposition goes in strips, which small examples do not reach.
func TestWideTranspose(t *testing.T) {
	const height, width = 150, 70
	x := make([]int32, height*width)
	for i := range x {
		x[i] = int32(i)
	}
	matrix, _ := tensorvalue.New([]int64{height, width}, x)
	m := modeltest.Parse(t, "g (x) => (y) { y = Transpose(x) }")
	y, err := Run(m.Graph().Outputs()[0].Producer(), []*tensor{matrix})
	if err != nil {
		t.Fatal(err)
	}
	for i, got := range values[int32](y[0]) {
		if want := x[i%height*width+i/height]; got != want {
			t.Fatalf("element %d is %d, want %d", i, got, want)
		}
	}
}

// BenchmarkWeights puts a matrix of 100 MB through what is commonly folded into weights.
func BenchmarkWeights(b *testing.B) {
	const size = 5000
	data := make([]float32, size*size)
	for i := range data {
		data[i] = float32(i%251) / 16
	}
	weights, _ := tensorvalue.New([]int64{size, size}, data)
	row, _ := tensorvalue.New([]int64{size}, data[1:size+1])
	for _, node := range []string{"Transpose(w)", "Cast<to=10>(w)", "Mul(w,r)", "MatMul(r,w)", "Concat<axis=1>(w,w)"} {
		g := modeltest.Parse(b, "g (w, r) => (y) { y = "+node+" }").Graph()
		b.Run(node, func(b *testing.B) {
			for b.Loop() {
				c := &call{budget: &Limits{Elements: 1 << 30, Steps: 1 << 30}}
				if _, err := c.runBody(g, []*tensor{weights, row}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
