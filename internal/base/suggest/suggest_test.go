package suggest

import "testing"

func TestNearest(t *testing.T) {
	valid := []string{"qnn", "cuda", "coreml", "openvino"}
	for name, want := range map[string]string{
		"QNN": "qnn", "qn": "qnn", "cdua": "cuda", "core-ml": "coreml", "open_vino": "openvino", "tpu": "", "": "",
	} {
		if got := Nearest(name, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestUnknown(t *testing.T) {
	want := `unknown device "npus" (did you mean "npu"?); use one of: npu, gpu`
	if got := Unknown("device", "npus", []string{"npu", "gpu"}); got != want {
		t.Error(got)
	}
}
