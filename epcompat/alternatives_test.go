package epcompat_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

const (
	floatConv = `g (float[1,1,2,2] x) => (float[1,1,2,2] y) <float[1,1,1,1] w = {2}> { y = Conv(x, w) }`
	wideConv  = `<ir_version: 10, opset_import: ["": 21]> g (uint16[1,1,2,2] x) => (uint16[1,1,2,2] y)
		<int16[1,1,1,1] w = {2}, float s = {0.1}, uint16 z = {0}, int16 wz = {0}> {
		a = DequantizeLinear(x, s, z) b = DequantizeLinear(w, s, wz) c = Conv(a, b) y = QuantizeLinear(c, s, z) }`
	wideSum  = `g (float[8] a, float[8] b, float[8] c) => (float[8] y) { y = Sum(a, b, c) }`
	floatCos = `g (float[1,8] x) => (float[1,8] y) { a = Relu(x) y = Cos(a) }`
)

func versionAndChip(t epcompat.Target) string {
	return strings.TrimSpace(t.EP + " " + t.EPVersion + " " + t.SoC)
}

func TestWhereAModelWouldBeWhole(t *testing.T) {
	program := map[string]string{"ModelFormat": "MLProgram"}
	for name, c := range map[string]struct {
		model  string
		target epcompat.Target
		want   string
	}{
		"it is whole already":        {floatConv, qnn, ""},
		"float16 in its generation":  {floatConv, epcompat.Target{EP: "qnn", SoC: "SM8635"}, "qnn 2.7.0 SC8380XP"},
		"a later generation":         {wideConv, epcompat.Target{EP: "qnn", SoC: "v68"}, "qnn 2.7.0 SC8380XP"},
		"a chip that compiles it":    {`g (float[1,8] x) => (float[1,8] y) { y = Elu(x) }`, epcompat.Target{EP: "qnn", SoC: "SM8350"}, "qnn 2.7.0 SA8295"},
		"no chip takes the operator": {`g (float[1,8] x) => (float[1,8] y) { y = Erf(x) }`, epcompat.Target{EP: "qnn", SoC: "SM8635"}, ""},
		"no chip takes an open dim":  {`g (float[n,8] x) => (float[n,8] y) { y = Elu(x) }`, epcompat.Target{EP: "qnn", SoC: "SM8635"}, ""},
		"the oldest version":         {wideSum, epcompat.Target{EP: "qnn", EPVersion: "2.4"}, "qnn 2.7.0 v73"},
		"a version and a chip":       {wideSum, epcompat.Target{EP: "qnn", EPVersion: "2.4", SoC: "SM8635"}, "qnn 2.7.0 SC8380XP"},
		"a newer provider":           {floatCos, epcompat.Target{EP: "coreml", EPVersion: "1.24", Options: program}, "coreml 1.27.0"},
		"a newer runtime":            {floatCos, epcompat.Target{EP: "coreml", ORTVersion: "1.26.0", Options: program}, "coreml 1.27.0"},
	} {
		t.Run(name, func(t *testing.T) {
			m := modeltest.Parse(t, c.model)
			r, err := epcompat.Analyze(m, c.target, epcompat.Options{Alternatives: true})
			if err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(lists.Map(r.WholeOn, func(a epcompat.Alternative) string { return versionAndChip(a.Target) }), ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			for _, a := range r.WholeOn {
				if there := analyze(t, m, a.Target); there.Verdict() != epcompat.Whole {
					t.Errorf("%s: %s", versionAndChip(a.Target), outline(there))
				}
			}
		})
	}
}

func TestAcross(t *testing.T) {
	for _, c := range []struct{ targets, chips, versions, want string }{
		{"qnn", "SM8650 v75 sm8635", "", "qnn  SM8650, qnn  sm8635"},
		{"qnn,dml", "v68 v69", "", "qnn  v68, qnn  v69, dml"},
		{"dml", "v68", "", "dml"},
		{"qnn,openvino", "LunarLake SM8650", "", "qnn  SM8650, openvino  LunarLake"},
		{"qnn,openvino", "v68 v69", "", "qnn  v68, qnn  v69, openvino  v68"}, // which warns
		{"qnn", "v68 v69", "2.7 2.7.0", "qnn 2.7 v68, qnn 2.7 v69"},
		{"qnn:gpu", "", "all", "qnn 2.7.0"},
	} {
		targets, _, _ := epcompat.ParseTargets(c.targets)
		all, err := epcompat.Across(targets, strings.Fields(c.chips), strings.Fields(c.versions))
		if got := strings.Join(lists.Map(all, versionAndChip), ", "); got != c.want || err != nil {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
	}
	if _, err := epcompat.Across([]epcompat.Target{{EP: "dml"}, qnn}, []string{"v73", "SM865"}, nil); !errors.Is(err, epcompat.ErrName) {
		t.Errorf("a chip that none knows gives %v", err)
	}
}

func TestAllChipsAreOneOfEachKind(t *testing.T) {
	all, err := epcompat.Across([]epcompat.Target{qnn}, []string{"all"}, nil)
	got := lists.Map(all, func(t epcompat.Target) string { return t.SoC })
	want := strings.Fields("SM8350 SA8295 SM7350 SM8450 SM7475 SC8380XP SXR1230P SM8650 SM8750 SM8850 SAR2230P SM8975")
	if !slices.Equal(got, want) || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}
