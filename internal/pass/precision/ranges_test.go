package precision

import (
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var full = flag.Bool("full", false, "convert all operator cases, not a sample")

// TestRanges looks at the nodes that are left as well as the results, as the CPU provider hides much rounding.
func TestRanges(t *testing.T) {
	data, err := os.ReadFile("testdata/ranges.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range txtar.Parse(data).Files {
		t.Run(file.Name, func(t *testing.T) {
			says, text := ruletest.Directives(string(file.Data))
			before := modeltest.Parse(t, text)
			after, report := convert(t, before, Options{To: tensorvalue.Float16})
			var left, misfits []string
			for _, kept := range report.Kept {
				left = append(left, kept.Node.Op())
			}
			for _, misfit := range report.Misfits {
				misfits = append(misfits, misfit.Name+[]string{":kept", ":clamped", ":raised"}[misfit.Outcome])
			}
			if strings.Join(left, " ") != says["left"] || strings.Join(misfits, " ") != says["report"] {
				t.Errorf("left %v and reported %v:\n%v", left, misfits, report.Kept)
			}
			inputs := given(t, before, says)
			want := orttest.Run(t, modeltest.Marshal(t, before, onnxpb.Binary), inputs)
			for i, got := range orttest.Run(t, modeltest.Marshal(t, after, onnxpb.Binary), inputs) {
				if !isNear(got, want[i]) {
					t.Errorf("output %d is %v, want %v", i, got, want[i])
				}
			}
		})
	}
}

func given(t *testing.T, m *graph.Model, says map[string]string) map[string]*tensorvalue.Value {
	t.Helper()
	inputs := map[string]*tensorvalue.Value{}
	for _, v := range m.Graph().Inputs() {
		var numbers []float64
		for word := range strings.FieldsSeq(says[v.Name()]) {
			number, err := strconv.ParseFloat(word, 64)
			if err != nil {
				t.Fatal(err)
			}
			numbers = append(numbers, number)
		}
		shape, _ := v.Type().Static()
		value, err := tensors.New(v.Type().Elem, shape, numbers)
		if err != nil {
			t.Fatal(err)
		}
		inputs[v.Name()] = value
	}
	return inputs
}

// isNear allows each float the rounding of a few halves, and integers none.
func isNear(got, want *tensorvalue.Value) bool {
	x, _ := got.Float64s()
	y, _ := want.Float64s()
	return got.Equal(want) || want.Type().IsFloat() && got.Type() == want.Type() &&
		slices.EqualFunc(x, y, func(a, b float64) bool { return math.Abs(a-b) <= 5e-3*math.Abs(b)+1e-7 })
}

func TestOperatorSuiteRunsInHalves(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testenv.Suite(t), "*.constant.onnx"))
	if err != nil {
		t.Fatal(err)
	}
	ran := 0
	for i, path := range paths {
		if !*full && i%10 != 0 {
			continue
		}
		before := modeltest.Open(t, path)
		if before.Opset("") < 6 {
			continue
		}
		if _, err := orttest.Try(t, modeltest.Marshal(t, before, onnxpb.Binary), nil); err != nil || ruletest.Errors(t, before) != nil {
			continue
		}
		after, report := convert(t, before, Options{To: tensorvalue.Float16})
		if _, err := orttest.Try(t, modeltest.Marshal(t, after, onnxpb.Binary), nil); err != nil {
			t.Errorf("%s: %v", filepath.Base(path), err)
		}
		ran += min(report.Nodes, 1)
	}
	if t.Logf("%d cases ran in float16", ran); ran < 50 {
		t.Fail()
	}
}
