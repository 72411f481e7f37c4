package opset

import (
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestWhatLosesItsKernelIsBlocked(t *testing.T) {
	for _, test := range []struct {
		from, to     int
		text, remedy string
	}{
		{21, 22, `g (float[2] x) => (float[2] y) { y = RandomNormalLike(x) }`, "choose opset 21"},
		{15, 24, `g (float[2] x) => (float[2] y) { y = Bernoulli(x) }`, "choose opset 21"},
		{16, 23, `g (float[1,1,6,6] x, float[1,4] r, int64[1] b) => (float[1,1,1,1] y) { y = RoiAlign(x, r, b) }`, "choose opset 21"},
		{13, 7, `g (double[2] x) => (double[2] y) { y = Max(x, x) }`, "choose opset 8"},
	} {
		m := at(t, test.from, test.text)
		if after, report := convert(t, m, test.to, Options{}); after != nil || !strings.Contains(spell(report.Blockers), test.remedy) {
			t.Errorf("%s: got blockers %q", test.text, spell(report.Blockers))
		}
		if after, report := convert(t, m, test.to, Options{AnyRuntime: true}); after == nil || modeltest.Ops(after) != modeltest.Ops(m) {
			t.Errorf("%s: for any runtime, got blockers %q", test.text, spell(report.Blockers))
		}
	}
}

func TestWhatHadNoKernelKeepsItsForm(t *testing.T) {
	m := at(t, 16, `g (bfloat16[2] x, double[2] z) => (bfloat16[2] y, double[2] w) { y = Relu(x) w = Erf(z) }`)
	for _, target := range []int{13, 22} {
		if after, report := convert(t, m, target, Options{}); after == nil || modeltest.Ops(after) != "Relu Erf" {
			t.Errorf("at opset %d, got blockers %q", target, spell(report.Blockers))
		}
	}
}
