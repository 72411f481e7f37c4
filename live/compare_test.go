package live_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func open(t *testing.T, providers ...string) *live.Runtime {
	t.Helper()
	orttest.Runtime(t, providers...)
	r, err := live.Open(t.Context(), live.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func compare(t *testing.T, r *live.Runtime, a, b string, o live.CompareOptions) *live.Comparison {
	t.Helper()
	c, err := r.Compare(t.Context(), modeltest.Parse(t, a), modeltest.Parse(t, b), o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCompareVerdicts(t *testing.T) {
	const (
		unary   = `g (float[n,4] x) => (float[n,4] y) `
		flagged = `g (float[4] x, bool p, bool q) => (float[4] y) `
		noise   = `g (float[8] x) => (float[8] y) `
		recast  = `g (float16[4] x) => (float16[4] y) { s = Shape(x) c = Cast<to = 10>(s) r = Sqrt(c) d = Cast<to = 10>(r) q = Sqrt(d) y = Mul(x, q) }`
		twins   = noise + `{ r = RandomNormalLike(x) s = RandomNormalLike(x) y = Sub(r, s) }`
	)
	r := open(t)
	for _, c := range []struct {
		name, a, b string
		options    live.CompareOptions
		equal      bool
	}{
		{name: "same meaning", a: unary + `{ y = Add(x, x) }`, b: unary + `<float two = {2}> { y = Mul(x, two) }`, equal: true},
		{name: "differs for negatives", a: unary + `{ y = Relu(x) }`, b: unary + `{ y = Identity(x) }`},
		{name: "differs at one size", a: `g (float[n] x) => (int64[1] y) { y = Shape(x) }`, b: `g (float[n] x) => (int64[1] y) { y = Constant<value_ints = [2]>() }`},
		{name: "two dims taken for one", a: `g (float[n] x, float[m] z) => (int64[1] y) { y = Shape(x) }`, b: `g (float[n] x, float[m] z) => (int64[1] y) { y = Shape(z) }`},
		{name: "dims that must agree", a: `g (float[2,n] x, float[m,2] z) => (float[2,2] y) { y = MatMul(x, z) }`, b: `g (float[2,n] x, float[m,2] z) => (float[2,2] y) { y = Gemm(x, z) }`, equal: true},
		{name: "dim fixed in the second", a: unary + `{ y = Neg(x) }`, b: `g (float[7,4] x) => (float[7,4] y) { y = Neg(x) }`, equal: true},
		{name: "one setting of the switches", a: flagged + `{ c = And(p, q) n = Neg(x) y = Where(c, n, x) }`, b: flagged + `{ y = Identity(x) }`},
		{name: "default folded", a: `g (float[1] x, float[1] k) => (float[1] y) <float[1] k = {1}> { y = Mul(x, k) }`, b: `g (float[1] x, float[1] k) => (float[1] y) <float[1] k = {1}> { y = Identity(x) }`},
		{name: "default frozen", a: `g (float[1] x, float[1] k) => (float[1] y) <float[1] k = {1}> { y = Mul(x, k) }`, b: `g (float[1] x) => (float[1] y) { y = Identity(x) }`, equal: true},
		{name: "renamed", a: unary + `{ y = Neg(x) }`, b: `g (float[n,4] u) => (float[n,4] v) { v = Neg(u) }`, equal: true},
		{name: "output lost", a: `g (float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }`, b: `g (float[2] x) => (float[2] y) { y = Neg(x) }`},
		{name: "part", a: unary + `{ u = Exp(x) v = Neg(u) y = Abs(v) }`, b: `g (float[n,4] u) => (float[n,4] v) { v = Neg(u) }`, options: live.CompareOptions{Part: true}, equal: true},
		{name: "other shape", a: `g (float[1,2] x) => (float[?,?] y) { y = Identity(x) }`, b: `g (float[1,2] x) => (float[?,?] y) { y = Transpose(x) }`},
		{name: "half precision", a: unary + `{ y = Exp(x) }`, b: `g (float16[n,4] x) => (float16[n,4] y) { y = Exp(x) }`, equal: true},
		{name: "loads only when optimized", a: recast, b: recast, equal: true},
		{name: "no tolerance", a: unary + `{ y = Exp(x) }`, b: `g (float16[n,4] x) => (float16[n,4] y) { y = Exp(x) }`, options: live.CompareOptions{RTol: new(0.0)}},
		{name: "wide tolerance", a: unary + `{ y = Sin(x) }`, b: unary + `{ y = Cos(x) }`, options: live.CompareOptions{ATol: new(2.0)}, equal: true},
		{name: "NaN on one side", a: unary + `{ y = Abs(x) }`, b: unary + `{ r = Sqrt(x) y = Mul(r, r) }`},
		{name: "large integers", a: `g () => (int64 y) { y = Constant<value_int = 9007199254740993>() }`, b: `g () => (int64 y) { y = Constant<value_int = 9007199254740992>() }`},
		{name: "sequences", a: `g (seq(float[2]) x) => (seq(float[2]) y) { y = Identity(x) }`, b: `g (seq(float[2]) x) => (seq(float[2]) y) { y = SequenceErase(x) }`},
		{name: "strings", a: `g (string[2] x) => (string[2] y) { y = Identity(x) }`, b: `g (string[2] x) => (string[2] y) { y = StringConcat(x, x) }`},
		{name: "random, kept", a: twins, b: noise + `{ s = RandomNormalLike(x) r = RandomNormalLike(x) y = Sub(r, s) }`, equal: true},
		{name: "random, merged", a: twins, b: noise + `{ r = RandomNormalLike(x) y = Sub(r, r) }`},
		{name: "random, then wrong", a: twins, b: noise + `{ r = RandomNormalLike(x) s = RandomNormalLike(x) y = Add(r, s) }`},
		{name: "random, another way", a: noise + `{ y = RandomUniformLike(x) }`, b: noise + `{ y = RandomNormalLike(x) }`, equal: true},
		{name: "second does not load", a: unary + `{ y = Neg(x) }`, b: unary + `{ y = Nonsense(x) }`},
		{name: "own inputs", a: unary + `{ y = Relu(x) }`, b: unary + `{ y = Identity(x) }`, equal: true,
			options: live.CompareOptions{Inputs: map[string]*tensorvalue.Value{"x": zeros(t, 3, 4)}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := compare(t, r, c.a, c.b, c.options); got.Equal() != c.equal {
				t.Errorf("equal = %v: %+v", got.Equal(), got)
			}
		})
	}
}

func zeros(t *testing.T, shape ...int64) *tensorvalue.Value {
	t.Helper()
	v, err := tensorvalue.Zeros(tensorvalue.Float32, shape)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestCompareFigures(t *testing.T) {
	c := compare(t, open(t),
		`g () => (float[2] y, float[1] z) { y = Constant<value_floats = [3.0, 4.0]>() z = Constant<value_floats = [0.0]>() }`,
		`g () => (float[2] y, float[1] z) { y = Constant<value_floats = [3.0, 0.0]>() z = Constant<value_floats = [0.0]>() }`, live.CompareOptions{})
	y, z := c.Outputs[0], c.Outputs[1]
	if y.Differing != 1 || y.Elements != 2 || y.MaxError != 4 || math.Abs(y.RelativeError-0.8) > 1e-9 || math.Abs(y.Cosine-0.6) > 1e-9 || y.Blank {
		t.Errorf("y: %+v", y)
	}
	if !z.Equal || !z.Blank {
		t.Errorf("z: %+v", z)
	}
}

func TestCompareFindsSizesThatAddUp(t *testing.T) {
	const decoder = `g (float[b,past] p, float[b,now] x, float[b,total] mask) => (float[b,total] y) {
		all = Concat<axis = 1>(p, x) y = Mul(all, mask)
	}`
	if c := compare(t, open(t), decoder, decoder, live.CompareOptions{}); !c.Equal() || len(c.Trials) != 2 {
		t.Errorf("%+v", c)
	}
}

func TestLocate(t *testing.T) {
	chain := func(odd int) string {
		text := `g (float[4] v) => (float[4] y) {`
		last := "v"
		for i := range 300 {
			op := "Neg"
			if i == odd {
				op = "Abs"
			}
			text += " " + last + "v = " + op + "(" + last + ")"
			last += "v"
		}
		return text + " y = Relu(" + last + ") }"
	}
	c := compare(t, open(t), chain(-1), chain(122), live.CompareOptions{Locate: true})
	if c.First == nil || c.First.A.Producer().Path() != "#122" || c.First.B.Producer().Op() != "Abs" {
		t.Errorf("first difference: %+v", c.First)
	}
}

func TestCompareOnProvider(t *testing.T) {
	// The product is beyond what 16-bit floats hold.
	const text = `g (float[1,8] x) => (float[1,8] y) <float k = {3000}> { a = Mul(x, k) b = Mul(a, a) y = Sqrt(b) }`
	c := compare(t, open(t, "qnn"), text, text, live.CompareOptions{Target: &epcompat.Target{EP: "qnn"}, Locate: true})
	if c.Equal() || c.First == nil || c.First.Name() != "b" {
		t.Errorf("%+v, first %+v", c, c.First)
	}
}

func TestCompareErrors(t *testing.T) {
	const good = `g (float[2] x) => (float[2] y) { y = Neg(x) }`
	r := open(t)
	for _, c := range []struct {
		a, b    string
		options live.CompareOptions
		want    string
	}{
		{a: `g (float[2] x) => (float[2] y) { y = Nonsense(x) }`, b: good, want: "the first model does not load"},
		{a: good, b: `g (float[2] x, float[2] z) => (float[2] y) { y = Add(x, z) }`, want: `only the second has "z"`},
		{a: good, b: good, options: live.CompareOptions{RTol: new(-1.0)}, want: "zero or more"},
		{a: good, b: good, options: live.CompareOptions{Inputs: map[string]*tensorvalue.Value{"w": zeros(t, 2)}}, want: `"w", which is not an input`},
		{a: good, b: good, options: live.CompareOptions{Inputs: map[string]*tensorvalue.Value{"x": zeros(t, 3)}}, want: "the first model does not run"},
		{a: `g (float[n] x) => (float[77] y) <int64[1] s = {77}> { y = Reshape(x, s) }`, b: `g (float[n] x) => (float[n] y) { y = Neg(x) }`, want: "give it sizes"},
	} {
		_, err := r.Compare(t.Context(), modeltest.Parse(t, c.a), modeltest.Parse(t, c.b), c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	m := modeltest.Parse(t, good)
	if _, err := r.Compare(t.Context(), m, m, live.CompareOptions{Target: &epcompat.Target{EP: "vitisai"}}); !errors.Is(err, live.ErrUnavailable) {
		t.Errorf("missing provider: got %v", err)
	}
}

func TestCompareSaysWhatRan(t *testing.T) {
	const (
		dynamic = `g (float[n,8] x) => (float[n,8] y) { y = Relu(x) }`
		split   = `g (float[1,8] x) => (float[1,8] y) { e = Erf(x) y = Relu(e) }`
		folded  = `g () => (float[1] y) <float[1] w = {1}> { y = Neg(w) }`
	)
	r, qnn := open(t, "qnn"), &epcompat.Target{EP: "qnn"}
	for text, want := range map[string][2]int{dynamic: {0, 1}, split: {1, 2}, folded: {0, 0}} {
		c := compare(t, r, text, text, live.CompareOptions{Target: qnn, Locate: true})
		e := c.Execution
		if [2]int{e.Taken, e.Nodes} != want || c.Equal() != (e.Taken > 0) || e.Target.SoC != "v73" || e.Emulated != (runtime.GOARCH == "amd64") {
			t.Errorf("%s: %+v, ran on %+v", text, c, e)
		}
	}
	if c := compare(t, r, dynamic, dynamic, live.CompareOptions{Target: &epcompat.Target{EP: "cpu"}}); !c.Equal() || c.Execution.Taken != 1 || c.Execution.Emulated {
		t.Errorf("on the CPU: %+v, ran on %+v", c, c.Execution)
	}
	_, err := r.Run(t.Context(), modeltest.Parse(t, dynamic), map[string]*tensorvalue.Value{"x": zeros(t, 1, 8)}, live.RunOptions{Target: qnn})
	if !errors.Is(err, live.ErrNothingPlaced) {
		t.Errorf("Run gives %v", err)
	}
}

func TestARelativePathReachesTheProvider(t *testing.T) {
	const text = `g (float[1,8] x) => (float[1,8] y) { y = Relu(x) }`
	r := open(t, "qnn")
	t.Chdir(t.TempDir())
	if err := os.WriteFile("affinity.json", []byte(`{"op_type": {"GroupQueryAttention": "htp"}}`), 0o666); err != nil {
		t.Fatal(err)
	}
	target := &epcompat.Target{EP: "qnn", Options: map[string]string{"op_affinity": "affinity.json"}}
	if c := compare(t, r, text, text, live.CompareOptions{Target: target}); !c.Equal() {
		t.Errorf("%+v", c)
	}
}

func TestLocateComparesOnlyWhatBothModelsHave(t *testing.T) {
	const (
		head = `g (float[2,3] x) => (float[3,2] y) `
		a    = head + `{ e = Exp(x) t = Transpose(e) c = Cos(t) n = Neg(c) r = Relu(n) y = Tanh(r) }`
	)
	r := open(t)
	// In the first two the Cos has moved before the Transpose, so that the Transposes match but hold other values.
	for b, want := range map[string]string{
		head + `{ o = Exp(x) p = Cos(o) q = Transpose(p) u = Neg(q) v = Abs(u) y = Tanh(v) }`:  "r",
		head + `{ o = Exp(x) p = Sin(o) q = Transpose(p) u = Neg(q) v = Relu(u) y = Tanh(v) }`: "n",
		head + `{ o = Abs(x) p = Transpose(o) q = Cos(p) u = Neg(q) v = Relu(u) y = Tanh(v) }`: "e",
	} {
		first, second := modeltest.Parse(t, a), modeltest.Parse(t, b)
		match, err := diff.Models(first, second, diff.Options{})
		if err != nil {
			t.Fatal(err)
		}
		c, err := r.Compare(t.Context(), first, second, live.CompareOptions{Locate: true, Counterpart: match.Value})
		if err != nil || c.First == nil || c.First.Name() != want {
			t.Errorf("%s: want %s, got %+v, %v", b, want, c.First, err)
		}
	}
}

func TestToleranceSuitsOperatorsThatRound(t *testing.T) {
	product := func(level int) string {
		return fmt.Sprintf(`<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]> g (float[8,32] x) => (float[8,1] y)
			<uint8[1,1,16] w = {1, 35, 69, 103, 137, 171, 205, 239, 16, 50, 84, 118, 152, 186, 220, 254}, float[1] s = {0.1}>
			{ y = com.microsoft.MatMulNBits<K = 32, N = 1, bits = 4, block_size = 32, accuracy_level = %d>(x, w, s) }`, level)
	}
	r := open(t)
	for level, want := range []float64{1e-4, 1e-4, 1e-2, 1e-2, 5e-2} {
		if c := compare(t, r, product(0), product(level), live.CompareOptions{}); c.RTol != want || !c.Equal() {
			t.Errorf("accuracy_level %d: %+v", level, c)
		}
	}
	const eighth = `g (float[4] x) => (float[4] y) { e = Cast<to = 17>(x) y = Cast<to = 1>(e) }`
	if c := compare(t, r, eighth, eighth, live.CompareOptions{}); c.RTol != 5e-2 {
		t.Errorf("through float8: %+v", c)
	}
}
