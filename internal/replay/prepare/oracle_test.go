package prepare_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// An answer is what the real runtime makes of a model.
type answer struct {
	summary  string
	prepared *graph.Model // nil if the model does not load
	err      error
}

// failsLater reports a load that failed after level 1, when kernels were looked up or built.
func (a answer) failsLater() bool {
	return a.err != nil && (strings.Contains(a.err.Error(), "Could not find an implementation") ||
		strings.Contains(a.err.Error(), "/providers/cpu/") || strings.Contains(a.err.Error(), "Pad should be smaller") || errors.Is(a.err, ort.ErrCrashed))
}

// losesOutput reports that a fusion has dropped a graph output. The replay declines such a fusion.
func (a answer) losesOutput() bool {
	return a.err != nil && strings.Contains(a.err.Error(), "Failed to find node output") ||
		a.prepared != nil && slices.ContainsFunc(a.prepared.Graph().Outputs(), func(v *graph.Value) bool { return !v.IsDefined() })
}

func ask(t *testing.T, runtime *ort.Runtime, file *graph.Model, source ort.Model) answer {
	t.Helper()
	loaded, err := runtime.Place(t.Context(), source, ort.Options{
		Level: ort.LevelBasic, Optimized: source.Path == "", Threads: 1,
	})
	if err != nil {
		return answer{summary: fails, err: err}
	}
	var list []string
	names := nodeNames(file)
	for _, group := range loaded.Assignment {
		for _, n := range group.Nodes {
			list = append(list, runtimeLabel(n.Name, n.Op, names))
		}
	}
	a := answer{summary: summary(file, list)}
	if loaded.Optimized != nil {
		if a.prepared, err = graph.Unmarshal(loaded.Optimized, onnxpb.Binary); err != nil {
			t.Fatal(err)
		}
	}
	return a
}

// difference says how a replayed graph differs from the one that the runtime
// saved, in wiring, shapes, attributes or constants. It is empty if they agree. It stops
// at Casts, which the runtime adds and merges at a later step.
func difference(e *edit.Editor, want *graph.Graph) string {
	type pair struct{ got, want *graph.Value }
	var pending []pair
	for i, v := range e.Model.Graph().Outputs() {
		pending = append(pending, pair{v, want.Outputs()[i]})
	}
	for seen := map[pair]bool{}; len(pending) > 0; pending = pending[1:] {
		v, w := pending[0].got, pending[0].want
		n, twin := v.Producer(), w.Producer()
		switch {
		case seen[pending[0]], n.Is("Cast"), twin.Is("Cast"):
			continue
		case n == nil || twin == nil:
			if n != twin || !sameConstant(v.Constant(), w.Constant()) || v.Constant() == nil && v.Name() != w.Name() {
				return fmt.Sprintf("%s stands where %s should", valueText(v), valueText(w))
			}
			continue
		case n.Op() != twin.Op() || v.Index() != w.Index():
			return fmt.Sprintf("a %s stands where %s %q should", n.Op(), twin.Op(), twin.Name())
		}
		seen[pending[0]] = true
		if got, want := e.Facts.TypeOf(v), w.Type(); want.Kind != graph.UnknownKind && v.Type().Kind == graph.UnknownKind && !w.IsOutput() && got.String() != want.String() {
			return fmt.Sprintf("%s %q gives %s, not %s", n.Op(), twin.Name(), got, want)
		}
		for _, a := range slices.Concat(n.Attrs(), twin.Attrs()) {
			if g, w := attrText(schema.Attr(n, a.Name())), attrText(schema.Attr(twin, a.Name())); g != w {
				return fmt.Sprintf("%s %q has %s = %s, not %s", n.Op(), twin.Name(), a.Name(), g, w)
			}
		}
		for i := range max(len(n.Inputs()), len(twin.Inputs())) {
			pending = append(pending, pair{n.Input(i), twin.Input(i)})
		}
	}
	return ""
}

func attrText(a *graph.Attribute) string {
	return fmt.Sprint(a.Int(), a.Ints(), a.Float()+0, a.Floats(), a.Text(), a.Texts())
}

func valueText(v *graph.Value) string {
	if t := v.Constant(); t != nil {
		return fmt.Sprint(t.Value())
	}
	return v.Name()
}

func sameConstant(a, b *graph.Tensor) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, errX := a.Value()
	y, errY := b.Value()
	if errX != nil || errY != nil || a.Type() != b.Type() || !slices.Equal(a.Shape(), b.Shape()) {
		return false
	}
	got, _ := x.Float64s()
	want, _ := y.Float64s()
	slack := 1e-4
	if a.Type().Bits() < 64 && a.Type().IsInteger() && a.Len() > 1 { // quantized weights may round either way
		slack = 1
	}
	return slices.EqualFunc(got, want, func(g, w float64) bool {
		return g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= slack+2e-3*math.Abs(w)
	})
}
