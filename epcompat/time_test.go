package epcompat_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func timed(t *testing.T, text string, target epcompat.Target) *epcompat.Report {
	t.Helper()
	r, err := epcompat.Analyze(modeltest.Parse(t, text), target, epcompat.Options{SkipRemedies: true})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var qcs9100 = epcompat.Target{EP: "qnn", SoC: "QCS9100"}

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(a, b) }

const twoLayers = `g (float[1,64,32,32] x, float[64,64,3,3] w) => (float[1,64,32,32] y) {
	["/stem/Conv"] a = Conv<pads=[1,1,1,1]>(x, w)  ["/head/Erf"] b = %s(a)  ["/head/Tanh"] y = Tanh(b) }`

func TestTimeAddsUpByPartNodeAndModule(t *testing.T) {
	r := timed(t, fmt.Sprintf(twoLayers, "Sigmoid"), qcs9100)
	var byNode, byModule float64
	for _, n := range r.Nodes {
		byNode += n.Microseconds
	}
	for _, m := range r.SlowestModules() {
		byModule += m.Microseconds
	}
	got := r.Time
	if got.Copies <= 0 || got.Overhead <= 0 || got.Spills != 0 || got.Borrowed || got.Live || len(got.Unpriced) > 0 ||
		!near(got.Microseconds, got.Compute+got.Copies+got.Overhead) || !near(got.Microseconds, byNode) || !near(got.Microseconds, byModule) {
		t.Errorf("got %+v, with %g by node and %g by module", got, byNode, byModule)
	}
}

func TestTimeCountsCopiesAndNotTheCPU(t *testing.T) {
	whole, split := timed(t, fmt.Sprintf(twoLayers, "Sigmoid"), qcs9100), timed(t, fmt.Sprintf(twoLayers, "Erf"), qcs9100)
	if split.Nodes[1].Microseconds != 0 || split.Time.Copies <= whole.Time.Copies || split.Time.Overhead <= whole.Time.Overhead {
		t.Errorf("split %+v, whole %+v", split.Time, whole.Time)
	}
}

func TestTimeCountsSpills(t *testing.T) {
	r := timed(t, `g (float[1,6,1500,64] q, float[1,6,64,1500] k) => (float[1,6,1500,64] y) { s = MatMul(q, k) p = Softmax(s) y = MatMul(p, q) }`, qcs9100)
	if r.Time.Spills <= 0 {
		t.Errorf("got %+v", r.Time)
	}
}

// The compiler expects 4,080 µs of the first, and 17 of the second.
func TestTimeKnowsACliff(t *testing.T) {
	const windows = `g (float[1,32,32,64] x) => (float[16,64,64] y) <int64[%d] cut = {%s}, int64[3] joined = {16,64,64}> {
		a = Reshape(x, cut)  b = Transpose<perm=[%s]>(a)  y = Reshape(b, joined) }`
	five, four := timed(t, fmt.Sprintf(windows, 5, "4,8,4,8,64", "0,2,1,3,4"), qcs9100), timed(t, fmt.Sprintf(windows, 4, "4,8,4,512", "0,2,1,3"), qcs9100)
	if five.Time.Microseconds < 2000 || five.Time.Microseconds > 8000 || four.Time.Microseconds > 100 {
		t.Errorf("five axes take %g µs, and four %g", five.Time.Microseconds, four.Time.Microseconds)
	}
}

func TestTimeOfOtherTargets(t *testing.T) {
	text := fmt.Sprintf(twoLayers, "Sigmoid")
	own, borrowed := timed(t, text, qcs9100).Time, timed(t, text, epcompat.Target{EP: "qnn", SoC: "SM8550"}).Time
	if !borrowed.Borrowed || borrowed.Chip != "QCS9100" || borrowed.Asked != "SM8550" || borrowed.Microseconds != own.Microseconds {
		t.Errorf("got %+v", borrowed)
	}
	if r := timed(t, text, epcompat.Target{EP: "qnn", SoC: "v79"}); r.Time != nil || !strings.Contains(r.Untimed, "v79") {
		t.Errorf("v79 has %+v, %q", r.Time, r.Untimed)
	}
	if r := timed(t, text, epcompat.Target{EP: "cuda"}); r.Time != nil || r.Untimed != "" {
		t.Errorf("cuda has %+v, %q", r.Time, r.Untimed)
	}
}

func TestTimeByAProfileOfOnesOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "times.json")
	const profile = `{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", "times": [{"chip": "QCS9100", "megahertz": 2, "memory": 1000000,
		"prices": {"any": {"all": 1e-9}, "unary": {"calls": 1e12}, "Tanh float": {"all": 3}}}]}`
	if err := os.WriteFile(path, []byte(profile), 0o600); err != nil {
		t.Fatal(err)
	}
	r := timed(t, fmt.Sprintf(twoLayers, "Sigmoid"), epcompat.Target{Profile: path})
	if math.Round(r.Time.Microseconds) != (1000+3000)/2 || !r.Nodes[0].Unpriced || r.Nodes[1].Unpriced {
		t.Errorf("got %+v and %+v", r.Time, r.Nodes)
	}
}

func TestMaxTime(t *testing.T) {
	const onCPU = `g (float[8,8] x, float[n,n] d) => (float[8,8] y, float[n,n] z) { y = Tanh(x) z = MatMul(d, d) }`
	for _, c := range []struct {
		text   string
		target epcompat.Target
		most   time.Duration
		want   string
	}{
		{fmt.Sprintf(twoLayers, "Sigmoid"), qcs9100, time.Second, ""},
		{fmt.Sprintf(twoLayers, "Erf"), qcs9100, time.Second, ""},
		{fmt.Sprintf(twoLayers, "Sigmoid"), qcs9100, time.Microsecond, "above --max-time 1.00 µs"},
		{fmt.Sprintf(twoLayers, "Sigmoid"), epcompat.Target{EP: "cuda"}, time.Second, "no cost model"},
		{fmt.Sprintf(twoLayers, "Sigmoid"), epcompat.Target{EP: "qnn", SoC: "v75"}, time.Second, "no chip of v75"},
		{onCPU, qcs9100, time.Second, "leaves out the MACs of #1 MatMul"},
		{`g (float[n] x) => (float[n] y) { y = Tanh(x) }`, qcs9100, time.Second, "nothing is on the provider"},
	} {
		r := timed(t, c.text, c.target)
		passed := epcompat.Gates{MaxTime: &c.most}.Judge(r)
		if got := strings.Join(r.GatesMissed, ""); passed != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestTimeKnowsASpelledOutGelu(t *testing.T) {
	const layer = `<ir_version: 10, opset_import: ["": 20]> g (float[1,196,32] x, float[32,768] w) => (float[1,196,768] y)
		<float half = {0.5}, float one = {1}, float three = {3}, float a = {0.7978846}, float b = {0.044715}> { c = MatMul(x, w) %s }`
	const tanh = `p = Pow(c, three)  q = Mul(p, b)  r = Add(c, q)  s = Mul(r, a)  t = Tanh(s)  u = Add(t, one) `
	want := timed(t, fmt.Sprintf(layer, `y = Gelu<approximate="tanh">(c)`), qcs9100).Time.Microseconds
	for _, end := range []string{"h = Mul(c, half)  y = Mul(h, u)", "h = Mul(c, u)  y = Mul(half, h)"} {
		if got := timed(t, fmt.Sprintf(layer, tanh+end), qcs9100).Time.Microseconds; !near(got, want) {
			t.Errorf("%s: %g µs, and the operator takes %g", end, got, want)
		}
	}
}
