package schema_test

import (
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func TestTypesOfContainers(t *testing.T) {
	got := fmt.Sprint(schema.Lookup("ai.onnx.ml::ZipMap", 1).Outputs[0].Types)
	if want := "[seq(map(int64,float32[...])) seq(map(string,float32[...]))]"; got != want {
		t.Errorf("ZipMap gives %s, want %s", got, want)
	}
	list := graph.Type{Kind: graph.SequenceKind, Item: new(graph.TensorType(tensorvalue.Float32, graph.Fixed(2)))}
	maybe := graph.Type{Kind: graph.OptionalKind, Item: &list}
	at14, at16 := schema.Lookup("Identity", 14).Inputs[0], schema.Lookup("Identity", 16).Inputs[0]
	if !at14.Allows(list) || at14.Allows(maybe) || !at16.Allows(maybe) || !list.Item.Ranked {
		t.Errorf("Identity takes %v, and then %v", at14.Types, at16.Types)
	}
}

func TestWhatHasNoSchema(t *testing.T) {
	m := graph.New("g", 17)
	m.AddFunction(graph.FunctionSpec{Domain: "com.microsoft", Name: "Gelu"})
	g := m.Graph()
	for i, op := range []*schema.Op{
		schema.Lookup("Gelu", 19), schema.Lookup("acme::Gate", 1), schema.Of(nil), schema.Of(g.AddOp("com.microsoft::Gelu").Producer()),
	} {
		if op != nil {
			t.Errorf("case %d has the schema of %s", i, op.Name)
		}
	}
	if op := schema.Of(g.AddOp("Upsample").Producer()); op.Since != 10 || !op.Deprecated {
		t.Errorf("Upsample at opset 17 is %+v", op)
	}
}

func TestAllAreFoundAndBelongToTheCaller(t *testing.T) {
	count := 0
	for op := range schema.All() {
		count++
		for i := range op.Inputs {
			clear(op.Inputs[i].Types)
		}
		found := schema.Lookup(op.Domain+"::"+op.Name, op.Since)
		if found == nil || found.Since != op.Since || op.Since > schema.NewestOpset(op.Domain) {
			t.Fatalf("%s::%s of opset %d is found as %+v", op.Domain, op.Name, op.Since, found)
		}
		for _, p := range found.Inputs {
			if len(p.Types) == 0 || p.Types[0].Kind == graph.UnknownKind {
				t.Errorf("%s of %s %d takes %v", p.Name, op.Name, op.Since, p.Types)
			}
		}
	}
	if count < 600 {
		t.Errorf("only %d versions", count)
	}
}
