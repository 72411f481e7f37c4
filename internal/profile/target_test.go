package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	for _, test := range []struct {
		query         Query
		want, warning string
	}{
		{Query{EP: "qnn"}, "qnn npu v73 60 measured", ""},
		{Query{EP: "QNNExecutionProvider", Device: "GPU"}, "qnn gpu  0 documented", ""},
		{Query{EP: "qnn", SoC: "sm8350"}, "qnn npu v68 30 measured", ""},
		{Query{EP: "qnn", SoC: "V79"}, "qnn npu v79 69 measured", ""},
		{Query{EP: "qnn", SoC: "69"}, "qnn npu v79 69 measured", ""}, // a number is a chip's before it is a generation's
		{Query{EP: "qnn", Options: map[string]string{"SOC_MODEL": "43"}}, "qnn npu v73 43 measured", ""},
		{Query{EP: "qnn", Options: map[string]string{"htp_arch": "69"}}, "qnn npu v69 36 measured", ""},
		{Query{EP: "qnn", EPVersion: "2.7"}, "qnn npu v73 60 measured", ""},
		{Query{EP: "qnn", EPVersion: "2.1"}, "qnn npu v73 60 estimated", "no profile describes qnn 2.1"},
		{Query{EP: "qnn", Options: map[string]string{"vtcm_mb": "8"}}, "qnn npu v73 60 measured", "does not change the prediction"},
		{Query{EP: "qnn", Options: map[string]string{"soc_model": "0", "htp_arch": "0"}}, "qnn npu v73 60 measured", ""},
		{Query{EP: "qnn", Options: map[string]string{"soc_model": "0", "htp_arch": "85"}}, "qnn npu v85 103 measured", ""},
		{Query{EP: "qnn", SoC: "sc8280xp"}, "qnn npu v68 37 measured", ""},
		{Query{EP: "qnn", SoC: "QCS7230"}, "qnn npu v68 51 estimated", ""},
		{Query{EP: "qnn", ORTVersion: "1.29.2"}, "qnn npu v73 60 measured", ""},
		{Query{EP: "qnn", ORTVersion: "1.32"}, "qnn npu v73 60 estimated", ""},
		{Query{EP: "qnn", Options: map[string]string{"backend_type": "gpu"}}, "qnn gpu  0 documented", ""},
		{Query{EP: "qnn", Options: map[string]string{"backend_path": `C:\qnn\QnnGpu.dll`}}, "qnn gpu  0 documented", ""},
		{Query{EP: "qnn", Device: "NPU", Options: map[string]string{"backend_type": "htp"}}, "qnn npu v73 60 measured", ""},
		{Query{EP: "openvino", Options: map[string]string{"device_type": "CPU"}}, "openvino cpu  0 measured", ""},
		{Query{EP: "cpu", SoC: "v73"}, "cpu cpu  0 measured", ""},
	} {
		target, err := Select(test.query)
		if err != nil {
			t.Errorf("%+v: %v", test.query, err)
			continue
		}
		got, warnings := fmt.Sprint(target.EP, " ", target.Device, " ", target.SoC, " ", target.Chip.ID, " ", target.Evidence), strings.Join(target.Warnings, "\n")
		if got != test.want || !strings.Contains(warnings, test.warning) || (warnings == "") != (test.warning == "") {
			t.Errorf("%+v: got %q with %q, want %q with %q", test.query, got, warnings, test.want, test.warning)
		}
	}
}

func TestSelectRefuses(t *testing.T) {
	for want, query := range map[string]Query{
		`did you mean "qnn"`:                      {EP: "qmn"},
		"qnn has no cpu device; it has: npu, gpu": {EP: "qnn", Device: "cpu"},
		`unknown device "tpu"`:                    {EP: "qnn", Device: "tpu"},
		`did you mean "SC8380XP"`:                 {EP: "qnn", SoC: "SC8380X"},
		"chooses the gpu, not the npu":            {EP: "qnn", Device: "npu", Options: map[string]string{"backend_type": "gpu"}},
		`"new" is no version`:                     {EP: "qnn", EPVersion: "new"},
		"use one of: 0, 1":                        {EP: "qnn", Options: map[string]string{"offload_graph_io_quantization": "yes"}},
	} {
		if _, err := Select(query); !errors.Is(err, ErrName) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %s", query, err, want)
		}
	}
}

func TestAliases(t *testing.T) {
	for name, want := range map[string]string{
		"DirectML": "dml", "dnnl": "onednn", "trt": "tensorrt", "nvtensorrtrtx": "nv_tensorrt_rtx", " cudaexecutionprovider": "cuda",
		"mkldnn": "onednn!", "trtrtx": "nv_tensorrt_rtx!", "OV": "openvino!", "vitis": "vitisai!",
	} {
		want, deprecated := strings.CutSuffix(want, "!")
		if ep, warning, err := LookupEP(name); err != nil || ep.Name != want || strings.Contains(warning, want) != deprecated {
			t.Errorf("%s: got %s, %q, %v", name, ep.Name, warning, err)
		}
	}
}

// selectText selects the target of a profile's text.
func selectText(t *testing.T, text string, q Query) *Target {
	t.Helper()
	q.File = filepath.Join(t.TempDir(), "profile.json")
	if err := os.WriteFile(q.File, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	target, err := Select(q)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestExtends(t *testing.T) {
	target := selectText(t, `{"format": 1, "ep": "QNN", "devices": ["NPU"], "extends": "qnn@2.7.0", "ep_version": "2.8.0",
		"variants": [{"if": {"socs": ["v79+"]}, "evidence": "estimated"}],
		"ops": {"Erf": {}, "Relu": null}}`, Query{SoC: "v81"})
	if target.EPVersion != "2.8.0" || target.ORTVersion != "1.29.0" || target.Evidence != Estimated || !target.Traits.NHWC {
		t.Errorf("got %+v", target)
	}
	for name, want := range map[string]bool{"Erf": true, "Relu": false, "Sigmoid": true} {
		if op, err := target.Entry(name); err != nil || (op != nil) != want {
			t.Errorf("%s: got %v, %v", name, op, err)
		}
	}
}

func TestAUsersChangesAreNotCalledMeasured(t *testing.T) {
	for members, want := range map[string]string{
		`"default_soc": "SM8635"`:                    Measured,
		`"ops": {"Erf": {}}`:                         Estimated,
		`"ops": {"Relu": null}`:                      Estimated,
		`"every": {}`:                                Estimated,
		`"ep_version": "2.8.0"`:                      Estimated,
		`"socs": [{"name": "v99"}]`:                  Estimated,
		`"evidence": "measured", "ops": {"Erf": {}}`: Measured,
	} {
		target := selectText(t, `{"format": 1, "ep": "qnn", "devices": ["npu"], "extends": "qnn", `+members+`}`, Query{})
		if target.Evidence != want {
			t.Errorf("%s: got %s, want %s", members, target.Evidence, want)
		}
	}
}
