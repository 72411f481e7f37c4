package qnn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/orttest"
	"github.com/onnxtool/onnxtool/live"
)

func TestAffinity(t *testing.T) {
	const on = `{"op_type": {"GroupQueryAttention": "htp"}}`
	for _, c := range []struct {
		name, file, attribute string
		want                  epcompat.Verdict
		says                  string
	}{
		{name: "off by default", want: epcompat.Split, says: "op_affinity=FILE"},
		{name: "on", file: on, want: epcompat.Whole},
		{name: "comments and lists", file: `/* "//" */ {"op_type": {"GroupQueryAttention": ["HTP"]}} // on`, want: epcompat.Whole},
		{name: "a window that hides nothing", file: on, attribute: ", local_window_size=8", want: epcompat.Whole},
		{name: "a shorter window", file: on, attribute: ", local_window_size=4", want: epcompat.Split, says: "local_window_size"},
		{name: "a cap", file: on, attribute: ", softcap=5.0", want: epcompat.Split, says: "softcap"},
		{name: "another operator off", file: `{"op_type": {"GroupQueryAttention": "htp", "Neg": "cpu"}}`, want: epcompat.Split, says: "op_affinity"},
		{name: "another backend", file: `{"op_type": {"Neg": "gpu"}}`, want: epcompat.WillNotLoad, says: `neither "htp" nor "cpu"`},
		{name: "no operators", file: `{}`, want: epcompat.WillNotLoad, says: "op_type"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := modeltest.Parse(t, `<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
			g (float[1,1,32] q, float[1,1,16] k, float[1,1,16] v, float[1,2,8,8] pk, float[1,2,8,8] pv, int32[1] last, int32 total)
				=> (float[1,1,32] y, float[1,2,8,8] keys, float[1,2,8,8] values) {
				n = Neg(q)
				y, keys, values = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=2`+c.attribute+`>(n, k, v, pk, pv, last, total)
			}`)
			target := epcompat.Target{EP: "qnn"}
			if c.file != "" {
				target.Options = map[string]string{"op_affinity": filepath.Join(t.TempDir(), "affinity.json")}
				if err := os.WriteFile(target.Options["op_affinity"], []byte(c.file), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			r, err := epcompat.Analyze(m, target, epcompat.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if r.Verdict() != c.want || c.says != "" && !strings.Contains(r.Causes[0].Message+r.Causes[0].Remedy, c.says) {
				t.Fatalf("%s, for %+v", r.Verdict(), r.Causes)
			}
			if c.want == epcompat.WillNotLoad {
				return // the provider does not even start
			}
			orttest.Runtime(t, "qnn")
			runtime, err := live.Open(t.Context(), live.Config{})
			if err != nil {
				t.Fatal(err)
			}
			defer runtime.Close()
			agrees(t, runtime, m, r)
		})
	}
}

func TestBrainFloats(t *testing.T) {
	for _, c := range []struct {
		soc, op string
		want    epcompat.Verdict
	}{
		{"SC8480XP", "Relu", epcompat.Whole},
		{"SC8480XP", "Tanh", epcompat.Split},
		{"SM8850", "Relu", epcompat.WillNotLoad},
		{"v73", "Relu", epcompat.WillNotLoad},
	} {
		m := modeltest.Parse(t, `g (float[4] x) => (y) { a = Add(x, x)  y = `+c.op+`(a) }`)
		r, err := epcompat.Analyze(m, epcompat.Target{EP: "qnn", SoC: c.soc, Options: map[string]string{"htp_bf16_enable": "1"}}, epcompat.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if r.Verdict() != c.want {
			t.Errorf("%s on %s: %s, for %+v", c.op, c.soc, r.Verdict(), r.Causes)
		}
	}
}
