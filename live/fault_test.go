package live

import (
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestSignatures(t *testing.T) {
	m := modeltest.Parse(t, `g (float[1] x) => (float[1] y) { [first] h = Neg(x)  [second] y = Neg(h) }`)
	for _, c := range []struct {
		kind FaultKind
		a, b string
		same bool
	}{
		{FaultRefusal, "Node '/a/Conv_token_3' OpType:Conv was not selected", "Node 'b' OpType:Conv was not selected", true},
		{FaultRefusal, "Node 'a' OpType:Conv was not selected", "Node 'a' OpType:Resize was not selected", false},
		{FaultRefusal, "node first reads x of {1,3} in graph_12_0.", "node second reads h of {8} in graph_99_1.", true},
		{FaultRefusal, "Unsupported FP64 data type", "Unsupported INT4 data type", false},
		{FaultCrash, "SIGSEGV (Starting stage: Graph Preparation)", "SIGSEGV", true},
		{FaultCrash, "SIGABRT (Assertion size failed)", "SIGABRT (Assertion rank failed)", false},
		{FaultCrash, "SIGABRT", "SIGSEGV", false},
		{FaultHang, "no answer (stage one)", "no answer (stage two)", true},
	} {
		a, b := &Fault{Kind: c.kind, Message: c.a}, &Fault{Kind: c.kind, Message: c.b}
		if same := a.signature(m) == b.signature(m); same != c.same {
			t.Errorf("%q and %q: the same is %t", a.signature(m), b.signature(m), same)
		}
	}
}
