package schema_test

import (
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestLookup(t *testing.T) {
	for _, test := range []struct {
		domain, op   string
		opset, since int // since 0: no schema
	}{
		{"", "Conv", 10, 1},
		{"ai.onnx", "Conv", 11, 11},
		{"", "Conv", 99, 22},
		{"", "Gelu", 19, 0},
		{"", "conv", 21, 0},
		{"", "LayerNormalization", 16, 1},
		{"", "LayerNormalization", 17, 17},
		{schema.Microsoft, "MatMulNBits", 1, 1},
		{schema.ML, "LabelEncoder", 3, 2},
		{schema.Training, "Adam", 1, 1},
		{schema.NHWC, "Resize", 18, 18},
		{schema.NHWC, "QLinearAveragePool", 18, 1},
		{schema.NHWC, "QLinearConvTranspose", 18, 1},
		{"org.example", "Conv", 1, 0},
	} {
		since := 0
		if op := schema.Lookup(test.domain, test.op, test.opset); op != nil {
			since = op.Since
		}
		if since != test.since {
			t.Errorf("%s::%s at opset %d is version %d, want %d", test.domain, test.op, test.opset, since, test.since)
		}
	}
}

func TestTablesAgreeWithTheirIndex(t *testing.T) {
	newest := map[string]int{}
	for op := range schema.All() {
		if schema.Lookup(op.Domain, op.Name, op.Since) != op {
			t.Errorf("%s::%s-%d is not found", op.Domain, op.Name, op.Since)
		}
		newest[op.Domain] = max(newest[op.Domain], op.Since)
		for _, a := range op.Attributes {
			if value := a.Value(); (value != nil) != (a.Default != nil) || value != nil && value.Kind() != a.Kind {
				t.Errorf("%s-%d: the default of %s is of another kind", op.Name, op.Since, a.Name)
			}
		}
	}
	delete(newest, schema.NHWC)
	for domain, opset := range newest {
		if schema.Newest(domain) != opset {
			t.Errorf("Newest(%q) = %d, but the tables reach %d", domain, schema.Newest(domain), opset)
		}
	}
	if got := graph.MinIRVersion(schema.NewestOpset); got != schema.NewestIRVersion {
		t.Errorf("the newest opset goes with IR version %d", got)
	}
}

func TestSignature(t *testing.T) {
	resize, concat := schema.Lookup("", "Resize", 19), schema.Lookup("", "Concat", 13)
	scales := resize.Input(resize.InputIndex("scales"))
	if only, ok := scales.Types.Tensor.Only(); !ok || only != tensorvalue.Float32 || !scales.Optional || scales.TypeVar != "" {
		t.Errorf("Resize's scales: %+v", scales)
	}
	if resize.Input(4) != nil || !concat.Input(40).Variadic || concat.MaxInputs != schema.Unbounded || concat.Output(1) != nil {
		t.Error("only a variadic parameter stands for further values")
	}
	if got := resize.Input(1).Types.Tensor.String(); got != "float32, float16, float64" {
		t.Errorf("Resize's roi takes %s", got)
	}
	if got := resize.Attribute("cubic_coeff_a").Default.Float; got != -0.75 || !concat.Attribute("axis").Required {
		t.Errorf("cubic_coeff_a defaults to %v, or Concat's axis is optional", got)
	}
}

func TestOfTakesTheNewestWithoutAnImport(t *testing.T) {
	n := graph.New("g", 21).Graph().AddNode(graph.NodeSpec{Op: "Gelu", Domain: schema.Microsoft})
	if op := schema.Of(n); op == nil || !op.Vendor {
		t.Errorf("got %+v", op)
	}
}

func BenchmarkLookup(b *testing.B) {
	for b.Loop() {
		schema.Lookup("", "Reshape", 17)
	}
}
