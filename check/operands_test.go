package check_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/check"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/onnxpb"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An operandCase is a line of testdata/operands.txt.
type operandCase struct {
	line, refusedAt, code string
	model                 *graph.Model
}

func operandCases(t *testing.T) (list []operandCase) {
	content, err := os.ReadFile("testdata/operands.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		words := strings.SplitN(strings.TrimSpace(line), " ", 4)
		if len(words) < 4 || words[0] == "#" {
			continue
		}
		imports := `opset_import: ["" : ` + words[2] + `, "ai.onnx.ml" : 3, "com.microsoft" : 1, "local" : 1]>`
		text := strings.ReplaceAll(strings.Replace(words[3], ")", ") => (y)", 1), ";", `<domain: "local", `+imports)
		list = append(list, operandCase{line, words[0], words[1], modeltest.Parse(t, "<ir_version: 11, "+imports+" g "+text)})
	}
	return list
}

func TestOperands(t *testing.T) {
	for _, c := range operandCases(t) {
		list, code := findings(t, c.model, check.Options{Ignore: []string{"missing-type"}}), "valid"
		if check.HasErrors(list) {
			code = list[0].Code
		}
		if code != c.code {
			t.Errorf("%sgives %v", c.line, list)
		}
		report, err := epcompat.Analyze(c.model, epcompat.Target{EP: "cpu"}, epcompat.Options{})
		if err != nil || (report.Loads == epcompat.No) != (c.refusedAt == "load") {
			t.Errorf("%sis predicted as %+v, %v", c.line, report, err)
		}
	}
}

func TestTheRuntimeRefusesOperandsAsStated(t *testing.T) {
	r := orttest.Runtime(t)
	for _, c := range operandCases(t) {
		got := "never"
		s, err := r.Load(t.Context(), ort.Model{Bytes: modeltest.Marshal(t, c.model, onnxpb.Binary)}, ort.Options{Threads: 1})
		if err != nil {
			got = "load"
		} else {
			if _, err = s.Run(t.Context(), ort.Tensors(zeroInputs(query.RequiredInputs(c.model)))); err != nil {
				got = "run"
			}
			s.Close()
		}
		if got != c.refusedAt {
			t.Errorf("%sis refused at %s: %v", c.line, got, err)
		}
	}
}

func TestBranchesOfTreesMustExist(t *testing.T) {
	for branches, want := range map[string]string{
		"tree_roots = [0], nodes_truenodeids = [1], nodes_trueleafs = [1]": "valid",
		"tree_roots = [1], nodes_truenodeids = [1], nodes_trueleafs = [1]": "attribute-value",
		"tree_roots = [0], nodes_truenodeids = [2], nodes_trueleafs = [1]": "attribute-value",
		"tree_roots = [0], nodes_truenodeids = [1], nodes_trueleafs = [0]": "attribute-value",
	} {
		m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 5]> g (float[1,1] x) => (float[1,1] y) {
			y = ai.onnx.ml.TreeEnsemble<`+branches+`, nodes_falsenodeids = [0], nodes_falseleafs = [1], nodes_featureids = [0], n_targets = 1,
				nodes_modes = uint8[1] {0}, nodes_splits = float[1] {0}, leaf_targetids = [0, 0], leaf_weights = float[2] {1, 2}>(x)
		}`)
		expect(t, findings(t, m, check.Options{}), want)
	}
}

func TestLongConstantsAreRead(t *testing.T) {
	const length = 100_000
	for node, bad := range map[string]int64{"Gather(x, i)": 3, "GatherElements(x, i)": -4, "Div(i, i)": 0} {
		for _, last := range []int64{1, bad} {
			m := modeltest.Parse(t, `g (int64[3] x) => (int64[?] y) <int64[1] i = {1}> { y = `+node+` }`)
			numbers := append(slices.Repeat([]int64{2}, length), last)
			m.Graph().Value("i").SetInitializer(graph.NewTensor(tensorvalue.Vector(numbers...)))
			list := findings(t, modeltest.Open(t, modeltest.File(t, m)), check.Options{Ignore: []string{"unused-input"}})
			expect(t, list, map[bool]string{false: "valid", true: "input-value"}[last == bad])
		}
	}
}
