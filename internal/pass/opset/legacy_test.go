package opset

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ONNX Runtime runs few of these, so each is compared with a twin that says the same at opset 13.
func TestLegacyOperators(t *testing.T) {
	for _, c := range archive(t, "testdata/legacy.txtar") {
		t.Run(c.Name, func(t *testing.T) {
			says, text := ruletest.Directives(string(c.Data))
			signature, body, _ := strings.Cut(text, "\nold ")
			old, twin, _ := strings.Cut(body, "\nnew ")
			before, reference := at(t, int(numbers(t, says["opset"])[0]), signature+old), at(t, 13, signature+twin)
			for _, target := range []int{Oldest, 13, 21} {
				after, report := convert(t, before, target, Options{})
				if after == nil {
					t.Fatalf("blocked at opset %d: %s", target, spell(report.Blockers))
				}
				ruletest.SameResults(t, reference, after)
			}
		})
	}
}

func TestAModelFromBeforeOpsetImports(t *testing.T) {
	const text = `g (float[2,3] x, float[2] w) => (float[2,3] y) <float[2] w = {1, 2}> { y = Add<broadcast = 1, axis = 0>(x, w) }`
	for ir := 1; ir < irImports; ir++ {
		m := at(t, 1, text)
		m.SetOpset("", 0)
		m.SetIRVersion(ir)
		after, _ := convert(t, m, 13, Options{})
		twin := at(t, 13, `g (float[2,3] x) => (float[2,3] y) <float[2,1] w = {1, 2}> { y = Add(x, w) }`)
		if after == nil || after.IRVersion() != 7 || ruletest.Errors(t, after) != nil {
			t.Fatalf("IR version %d does not convert", ir)
		}
		ruletest.SameResults(t, twin, after)
	}
}

func TestAFractionalNormIsBlocked(t *testing.T) {
	_, report := convert(t, at(t, 1, `g (float[1,1,4] x) => (float[1,1,1] y) { y = GlobalLpPool<p = 1.5>(x) }`), 13, Options{})
	if got := spell(report.Blockers); !strings.Contains(got, "p = 1.5 ends with opset 1") {
		t.Errorf("got %q", got)
	}
}

func TestAttributesGetTheKindThatIRVersion1LeavesOut(t *testing.T) {
	const text = `ir_version: 1 graph { name: "g"
		node { op_type: "LeakyRelu" input: "x" output: "y" attribute { name: "alpha" f: 0.5 } }
		input { name: "x" type { tensor_type { elem_type: 1 shape {} } } }
		output { name: "y" type { tensor_type { elem_type: 1 shape {} } } } }`
	m, err := graph.Unmarshal([]byte(text), onnxpb.Text)
	if err != nil {
		t.Fatal(err)
	}
	after, _ := convert(t, m, 13, Options{})
	got, err := run(t, after, map[string]*tensorvalue.Value{"x": tensorvalue.Scalar[float32](-4)})
	if err != nil || !got[0].Equal(tensorvalue.Scalar[float32](-2)) {
		t.Errorf("got %v, %v", got, err)
	}
}
