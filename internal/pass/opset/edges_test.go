package opset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/ruletest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// at parses a model that has no header.
func at(t *testing.T, opset int, text string) *graph.Model {
	t.Helper()
	return modeltest.Parse(t, fmt.Sprintf("<ir_version: 10, opset_import: [\"\" : %d]>\n%s", opset, text))
}

func numbers(t *testing.T, text string) (list []float64) {
	t.Helper()
	for word := range strings.FieldsSeq(text) {
		number, err := strconv.ParseFloat(word, 64)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, number)
	}
	return list
}

// edgeTrials gives each named dim the sizes 0, 1 and 3, and draws elements from the edges of each type.
// An input that says names takes one of the lists there, repeated as needed.
func edgeTrials(t *testing.T, m *graph.Model, says map[string]string) (trials []map[string]*tensorvalue.Value) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 15 {
		sizes, inputs := map[string]int64{}, map[string]*tensorvalue.Value{}
		for _, v := range m.Graph().Inputs() {
			var dims []int64
			count := 1
			for _, d := range v.Type().Shape {
				size, fixed := d.Size()
				if _, drawn := sizes[d.String()]; !drawn {
					sizes[d.String()] = []int64{3, 1, 0}[random.IntN(1+min(trial/3, 2))]
				}
				if !fixed {
					size = sizes[d.String()]
				}
				dims, count = append(dims, size), count*int(size)
			}
			pool := []float64{0, 1, 1, -2, 5, 100, 123456789, -123456789}
			if v.Type().Elem.IsFloat() {
				pool = []float64{0, 1, 1, -1, 0.1, -2.5, 100, 1e30, math.Inf(1), math.Inf(-1), math.NaN()}
			}
			lists := strings.Split(says[v.Name()], "|")
			given, elements := numbers(t, lists[random.IntN(len(lists))]), make([]float64, count)
			for i := range elements {
				if elements[i] = pool[random.IntN(len(pool))]; given != nil {
					elements[i] = given[i%len(given)]
				}
			}
			value, err := tensors.New(v.Type().Elem, dims, elements)
			if err != nil {
				t.Fatal(err)
			}
			inputs[v.Name()] = value
		}
		trials = append(trials, inputs)
	}
	return trials
}

func keepsResults(t *testing.T, m *graph.Model, target int, trials []map[string]*tensorvalue.Value) *graph.Model {
	t.Helper()
	after, report := convert(t, m, target, Options{StandardOnly: true})
	if after == nil {
		t.Fatalf("blocked at opset %d: %s", target, spell(report.Blockers))
	}
	sameEverywhere(t, m, after, trials)
	return after
}

// sameEverywhere compares each element of the results. The original must run in some trial.
func sameEverywhere(t *testing.T, m, after *graph.Model, trials []map[string]*tensorvalue.Value) {
	t.Helper()
	compared := 0
	for _, inputs := range trials {
		want, err := run(t, m, inputs)
		if err != nil {
			continue
		}
		compared++
		if got, err := run(t, after, inputs); err != nil || !slices.EqualFunc(got, want, agreeEverywhere) {
			t.Fatalf("at opset %d with %v:\ngot %v, %v\nwant %v\n%s", after.Opset(""), inputs, got, err, want, modeltest.Text(t, after))
		}
	}
	if compared == 0 {
		t.Fatal("the runtime does not run the original model")
	}
}

// agreeEverywhere is stricter than ruletest.Agree, in which one huge element excuses all others.
func agreeEverywhere(got, want *tensorvalue.Value) bool {
	if !ruletest.Agree(got, want) {
		return false
	}
	x, _ := got.Float64s()
	y, _ := want.Float64s()
	return slices.EqualFunc(x, y, func(a, b float64) bool { return !(math.Abs(a-b) > 1e-3*(1+math.Abs(b))) })
}

func archive(t *testing.T, path string) []txtar.File {
	t.Helper()
	cases, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return cases.Files
}

func TestEdges(t *testing.T) {
	for _, c := range archive(t, "testdata/edges.txtar") {
		t.Run(c.Name, func(t *testing.T) {
			says, text := ruletest.Directives(string(c.Data))
			opsets := numbers(t, says["move"])
			m := at(t, int(opsets[0]), text)
			for _, target := range opsets[1:] {
				keepsResults(t, m, int(target), edgeTrials(t, m, says))
			}
		})
	}
}

func TestExpansionsStaySmall(t *testing.T) {
	for _, test := range []struct {
		from, to int
		text     string
	}{
		{17, 13, `g (float[1,4096,2] x) => (float[1,4096,2] y) { y = DFT(x) }`},
		{17, 9, `g (float[1,4096,1] x) => (float[1,4096,2] y) { y = DFT(x) }`},
		{17, 13, `g (float[1,8192,1] x) => (float[?,?,?,?] y) <int64 step = {256}, int64 n = {4096}> { y = STFT(x, step, "", n) }`},
		{13, 7, `g (float[1] x) => (float[4096,4096] y) <int64[2] s = {4096, 4096}> { y = Expand(x, s) }`},
		{13, 9, `g (float[50000000] x) => (float[?] y) <int64[1] o = {0}, int64[1] e = {50000000}, int64[1] s = {2}> { y = Slice(x, o, e, o, s) }`},
		{14, 9, `g (float[9000,9000] x) => (float[9000,9000] y) { y = Trilu(x) }`},
		{13, 8, `g (float[900,900,90] x) => (float[900,900,90] y) { y = ThresholdedRelu(x) }`},
		{17, 13, `g (float x) => (float[?] y) <int64 n = {30000000}> { w = HannWindow(n) y = Mul(x, w) }`},
		{21, 17, `g (float[1,3000000,1] x, float[3000000] s) => (float[1,3000000,1] y) { y = GroupNormalization<num_groups = 3000000>(x, s, s) }`},
	} {
		after, report := convert(t, at(t, test.from, test.text), test.to, Options{})
		if after == nil {
			t.Errorf("%s is blocked: %s", test.text, spell(report.Blockers))
		} else if size := len(modeltest.Marshal(t, after, onnxpb.Binary)); size > 100<<10 {
			t.Errorf("%s takes %d bytes at opset %d", test.text, size, test.to)
		}
	}
}
