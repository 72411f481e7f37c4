package epcompat_test

import (
	"fmt"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
)

func TestCompiledForAnotherGeneration(t *testing.T) {
	const text = `<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1], metadata_props: ["ep_compatibility_info.QNNExecutionProvider": "%s"]>
		g (float[4] x) => (float[4] y) { y = com.microsoft.EPContext<source = "QNNExecutionProvider", ep_cache_context = "code", ep_sdk_version = "v2.51.0">(x) }`
	for _, c := range []struct{ record, made, soc, want string }{
		{"v2:6:2.51.0:5.51.0:0:60:0:0", "SC8380XP (v73), ", "SM8550", "loads"},
		{"v2:6:2.51.0:5.51.0:0:60:0:0", "SC8380XP (v73), ", "v68", "fails"},
		{"v2:6:2.51.0:5.51.0:0:60:0:0", "SC8380XP (v73), ", "v79", "hazard"},
		{"v2:6:2.51.0:5.51.0:0:69:0:0", "SM8750 (v79), ", "v75", "fails"},
		{"v2:6:2.51.0:5.51.0:69:0:0:0", "v69, ", "v73", "fails"},
		{"v2:6:2.51.0:5.51.0:0,0:30,69:0,0:0", "SM8350 (v68), SM8750 (v79), ", "v79", "loads"},
		{"v2:6:2.51.0:5.51.0:0:9999:0:0", "chip 9999, ", "v68", "loads"},
		{"6:2.40.0:5.40.0:3.3.3:75:0", "v75, ", "v73", "fails"},
		{"v3:unheard-of", "", "v68", "loads"},
	} {
		m := modeltest.Parse(t, fmt.Sprintf(text, c.record))
		if got, want := epcompat.CompiledTarget(m).String(), "qnn, "+c.made+"SDK 2.51.0"; got != want {
			t.Errorf("%s is for %q, want %q", c.record, got, want)
		}
		r, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn", SoC: c.soc}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := "loads"
		if r.Loads == epcompat.No && r.Causes[0].Code == "compiled-for" {
			got = "fails"
		} else if len(r.Hazards) > 0 {
			got = "hazard"
		}
		if got != c.want {
			t.Errorf("%s on %s %s, want %s: %+v", c.record, c.soc, got, c.want, r.Causes)
		}
	}
}

func TestCompiledByAnotherSDK(t *testing.T) {
	m := modeltest.Parse(t, `<ir_version: 8, opset_import: ["": 17, "com.microsoft": 1]> g (float[4] x) => (float[4] y) {
		y = com.microsoft.EPContext<source = "QNNExecutionProvider", ep_cache_context = "code", ep_sdk_version = "v2.49.40.260801">(x) }`)
	for version, want := range map[string]epcompat.Answer{"2.4": epcompat.No, "2.5": epcompat.Yes, "": epcompat.Yes} {
		r, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn", EPVersion: version}, epcompat.Options{Alternatives: true})
		if err != nil || r.Loads != want || want == epcompat.No && r.WholeOn[0].Target.EPVersion != "2.5.0" {
			t.Errorf("%q: %+v, %v", version, r, err)
		}
	}
}
