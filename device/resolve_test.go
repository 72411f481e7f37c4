package device_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/testing/modeltest"
	"github.com/onnxtool/onnxtool/internal/testing/testenv"
)

// host takes devices as "type", "type:vendor" or "type:vendor:chip", and the runnable providers.
func host(hardware, providers string) device.Host {
	var h device.Host
	for word := range strings.FieldsSeq(hardware) {
		kind, vendor, _ := strings.Cut(word, ":")
		vendor, chip, _ := strings.Cut(vendor, ":")
		h.Devices = append(h.Devices, device.Device{Type: kind, Vendor: vendor, SoC: chip})
	}
	for name := range strings.FieldsSeq(providers) {
		h.Providers = append(h.Providers, device.Provider{Name: name, Built: true, Runnable: true})
	}
	return h
}

func resolve(t *testing.T, h device.Host, request device.Request) *device.Resolution {
	t.Helper()
	r, err := device.Resolve(h, request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAStrangeVendorIsPointedOut(t *testing.T) {
	r := resolve(t, host("npu:Ｑualcomm gpu:Intel", "qnn dml cpu"), device.Request{})
	if r.Target.EP != "dml" || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "qnn cannot use the npu") {
		t.Errorf("got %s, with %q", r.Target, r.Warnings)
	}
}

func TestWithoutAModel(t *testing.T) {
	const all = "npu gpu cpu"
	for _, c := range []struct{ hardware, providers, device, ep, want, available, warning string }{
		{all, "qnn dml cpu", "auto", "qnn", "qnn:npu", "npu gpu", ""},
		{"gpu cpu", "qnn cpu", "auto", "QNN", "qnn:gpu", "gpu", ""},
		{all, "qnn dml cpu", "auto", "dml", "dml:gpu", "gpu", ""},
		{all, "qnn cpu", "auto", "cpu", "cpu:cpu", "cpu", ""},
		{all, "qnn cpu", "auto", "vitisai", "cpu:cpu", "npu", "vitisai is not installed"},
		{all, "qnn cpu", "cpu", "qnn", "cpu:cpu", "npu gpu", "compatible: openvino, coreml, webnn, xnnpack, onednn, cpu; available: qnn"},
		{all, "dml cpu", "auto", "", "dml:gpu", all, ""},
		{all, "", "auto", "", "cpu:cpu", all, "no provider is runnable"},

		{"cpu", "qnn cpu", "", "qnn", "cpu:cpu", "", "no device for qnn"},
		{"gpu cpu", "qnn cpu", "NPU", "", ":npu", "gpu cpu", "has no npu"},
		{"npu:Intel gpu:NVIDIA cpu", "qnn cuda cpu", "", "", "cuda:gpu", all, ""},
		{"gpu:Intel gpu:nvidia", "TensorrtExecutionProvider", "", "trt", "tensorrt:gpu", "gpu", ""},
		{"cpu", "onnxgo cpu", "", "", "cpu:cpu", "cpu", ""},
		{"cpu", "onnxgo cpu", "", "onnxgo", "onnxgo:cpu", "cpu", ""},
	} {
		h, request := host(c.hardware, c.providers), device.Request{Device: c.device, EP: c.ep}
		r := resolve(t, h, request)
		warnings := strings.Join(r.Warnings, "; ")
		if r.Target.String() != c.want || strings.Join(r.AvailableDevices, " ") != c.available ||
			(warnings == "") != (c.warning == "") || !strings.Contains(warnings, c.warning) {
			t.Errorf("%+v: got %s, %v, %q", c, r.Target, r.AvailableDevices, warnings)
		}
		request.Strict = true
		if _, err := device.Resolve(h, request); errors.Is(err, device.ErrStrict) != (c.warning != "") {
			t.Errorf("%+v: strict gives %v", c, err)
		}
	}
}

func TestNames(t *testing.T) {
	h := host("npu gpu cpu", "onednn nv_tensorrt_rtx openvino vitisai")
	for alias, name := range map[string]string{"mkldnn": "onednn", "trtrtx": "nv_tensorrt_rtx", "ov": "openvino", "vitis": "vitisai"} {
		if r := resolve(t, h, device.Request{EP: alias, Strict: true}); r.Target.EP != name || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], name) {
			t.Errorf("%s gives %s, %v", alias, r.Target, r.Warnings)
		}
	}
	for mention, request := range map[string]device.Request{"webgpu": {EP: "quantum"}, "npu, gpu, cpu": {Device: "tpu"}} {
		if _, err := device.Resolve(h, request); !errors.Is(err, epcompat.ErrName) || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v", err)
		}
	}
}

func TestTargetList(t *testing.T) {
	t.Setenv(device.TargetsVariable, " cuda ;; dml;qnn:npu;DML")
	fromVariable, _, err := device.Targets("")
	fromArgument, _, _ := device.Targets("qnn:gpu")
	if err != nil || len(fromVariable) != 3 {
		t.Fatalf("got %v, %v", fromVariable, err)
	}
	h := host("npu gpu cpu", "qnn dml cpu")
	if r := resolve(t, h, device.Request{Targets: fromVariable}); r.Target.String() != "dml:gpu" || len(r.Warnings) > 0 {
		t.Errorf("the user's order gives %s, %v", r.Target, r.Warnings)
	}
	if r := resolve(t, h, device.Request{Targets: fromArgument}); r.Target.String() != "qnn:gpu" {
		t.Errorf("the argument gives %s", r.Target)
	}
	if r := resolve(t, host("cpu", "cpu"), device.Request{Targets: fromVariable}); r.Target.EP != "cpu" || len(r.Warnings) != 1 {
		t.Errorf("none runnable gives %s, %v", r.Target, r.Warnings)
	}
	if _, err := device.Resolve(host("cpu", ""), device.Request{Targets: fromVariable}); !errors.Is(err, device.ErrNoTarget) || !strings.Contains(err.Error(), device.TargetsVariable) {
		t.Errorf("no CPU provider gives %v", err)
	}
}

func TestByCoverage(t *testing.T) {
	const (
		whole    = `g (float[8,8] x) => (float[8,8] y) { y = MatMul(x, x) }`
		dynamic  = `g (float[n,8] x, float[8,8] w) => (float[n,8] y) { y = MatMul(x, w) }`
		mostly   = `g (float[8,8] x, float[8,1] w) => (float[8,1] y) { a = MatMul(x, x) y = Gemm<alpha = 2.0>(a, w) }`
		withTail = `g (float[8,8] x) => (float[8,8] y) { a = MatMul(x, x) y = Erf(a) }`
	)
	for _, c := range []struct {
		model, providers string
		request          device.Request
		want, mention    string
	}{
		{whole, "qnn dml cpu", device.Request{}, "qnn:npu", "comes first"},
		{withTail, "qnn dml cpu", device.Request{}, "qnn:npu", "about as well"},
		{mostly, "qnn dml cpu", device.Request{}, "dml:gpu", "88.9% of the MACs, which is behind dml:gpu: Gemm"},
		{mostly, "qnn cpu", device.Request{}, "qnn:npu", "an accelerator comes first"},
		{dynamic, "qnn dml cpu", device.Request{}, "dml:gpu", "--dim n=N"},
		{dynamic, "qnn dml cpu", device.Request{Dims: map[string]int64{"n": 1}}, "qnn:npu", "chosen"},
		{dynamic, "qnn cpu", device.Request{}, "cpu:cpu", "too little"},
		{dynamic, "qnn dml cpu", device.Request{EP: "qnn"}, "cpu:cpu", "falling back"},
		{dynamic, "qnn dml cpu", device.Request{Device: "npu"}, "qnn:npu", "no provider on the npu"},
		{whole, "qnn cpu", device.Request{Targets: []epcompat.Target{{EP: "cpu"}, {EP: "qnn"}}}, "cpu:cpu", "comes first"},
	} {
		c.request.Model = modeltest.Parse(t, `<ir_version: 8, opset_import: ["" : 17]>`+c.model)
		r := resolve(t, host("npu:Qualcomm gpu:Intel cpu", c.providers), c.request)
		if words := allWords(r); r.Target.String() != c.want || r.Candidates[0].Target.String() != c.want || !strings.Contains(words, c.mention) {
			t.Errorf("%s\ngot %s, want %s and %q:\n%s", c.model, r.Target, c.want, c.mention, words)
		}
	}
}

func TestAnNPUIsChosenOnlyIfTheModelLoadsOnItsChip(t *testing.T) {
	const (
		float     = `g (float[1,1,4,4] x) => (float[1,1,4,4] y) <float[1,1,1,1] w = {2}> { y = Conv(x, w) }`
		quantized = `g (uint8[1,1,4,4] x) => (uint8[1,1,4,4] y) <uint8[1,1,1,1] w = {2}, float s = {0.5}, uint8 z = {0}> {
			a = DequantizeLinear(x, s, z) b = DequantizeLinear(w, s, z) c = Conv(a, b) y = QuantizeLinear(c, s, z) }`
	)
	for _, c := range []struct{ model, chip, want, mention string }{
		{float, "SC8380XP", "qnn:npu", "chosen"},
		{float, "v79", "qnn:npu", "chosen"}, // all chips of that generation have float16
		{float, "QCS6490", "cpu:cpu", "has no float16"},
		{float, "SC8280XP", "cpu:cpu", "has no float16"},
		{float, "v73", "cpu:cpu", "the chip is not known"},
		{float, "SM9999", "cpu:cpu", "the chip is not known"},
		{float, "", "cpu:cpu", "name the chip"},
		{quantized, "QCS6490", "qnn:npu", "chosen"},
		{quantized, "SM9999", "qnn:npu", `does not know the chip "SM9999"`},
		{quantized, "", "qnn:npu", "chosen"},
	} {
		r := resolve(t, host("npu:Qualcomm:"+c.chip+" cpu", "qnn cpu"), device.Request{Model: modeltest.Parse(t, c.model)})
		if words := allWords(r); r.Target.String() != c.want || !strings.Contains(words, c.mention) {
			t.Errorf("on %q: got %s, want %s and %q:%s\n%s", c.chip, r.Target, c.want, c.mention, words, c.model)
		}
	}
}

func allWords(r *device.Resolution) string {
	words := strings.Join(r.Warnings, "\n")
	for _, c := range r.Candidates {
		words += "\n" + c.Reason + " " + c.Hint
	}
	return words
}

func TestRealModelsOnASnapdragonLaptop(t *testing.T) {
	for name, want := range map[string][2]string{
		"resnet50-fp32":     {"npu", "100% of the MACs"},
		"resnet18-dynbatch": {"gpu", "dynamic dims"},
		"gcn-scatter":       {"gpu", "would not load"},
	} {
		m := modeltest.Open(t, testenv.Shared(t, "corpus", "models", name+".onnx"))
		r := resolve(t, host("npu:Qualcomm:SC8380XP gpu:Qualcomm cpu", "qnn dml cpu"), device.Request{Model: m})
		if r.Target.Device != want[0] || !strings.Contains(allWords(r), want[1]) {
			t.Errorf("%s goes to %s:%s", name, r.Target, allWords(r))
		}
	}
}

func TestAProviderThatIsOnlyNamedIsToldWhatToSet(t *testing.T) {
	h := device.Host{Devices: []device.Device{{Type: device.NPU}}, Providers: []device.Provider{{Name: "QNNExecutionProvider"}}}
	for _, ep := range []string{"", "qnn"} {
		r, err := device.Resolve(h, device.Request{EP: ep})
		if err != nil || r.Target.EP != "cpu" || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "Built and Runnable") {
			t.Errorf("asking for %q gives %+v, %v", ep, r, err)
		}
	}
}
