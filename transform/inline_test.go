package transform_test

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/transform"
)

func TestInlineFunctions(t *testing.T) {
	const caller = `<ir_version: 10, opset_import: ["": 21, "local": 1]> g (float[2] x) => (float[2] y) { a = local.F(x) b = Identity(a) y = local.F(b) }`
	m := modeltest.Parse(t, caller+`
		<domain: "local", opset_import: ["": 21, "local": 1]> F (p) => (q) { q = local.G(p) }
		<domain: "local", opset_import: ["": 21]> G (p) => (q) { q = Neg(p) }`)
	if _, err := transform.InlineFunctions(m); err != nil || modeltest.Ops(m) != "Neg Identity Neg" || len(m.Functions()) > 0 {
		t.Errorf("got %v:\n%s", err, modeltest.Text(t, m))
	}
	m = modeltest.Parse(t, caller+`<domain: "local", opset_import: ["": 11]> F (p) => (q) { q = Softmax<axis = 0>(p) }`)
	if _, err := transform.InlineFunctions(m); err == nil || !strings.Contains(err.Error(), "Softmax at opset 11") {
		t.Errorf("a function of another opset gives %v", err)
	}
}
