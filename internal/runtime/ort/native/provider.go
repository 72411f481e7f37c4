package native

import (
	"cmp"
	"maps"
	"path/filepath"
	"strings"
)

// A Provider is an execution provider as a session should use it.
type Provider struct {
	Name   string // short ("qnn") or full ("QNNExecutionProvider")
	Device string // "npu", "gpu" or "cpu"; empty for the provider's default
	// Options are laid over those that select the device. QNN also gets fp16
	// precision and, with no NPU present, soc_model 60 (HTP v73).
	Options map[string]string
}

const fullSuffix = "ExecutionProvider"

// providerNames holds how each provider is spelled in three places.
var providerNames = [...]struct{ short, full, library string }{
	{"cpu", "CPU", ""},
	{"qnn", "QNN", "qnn"},
	{"openvino", "OpenVINO", "openvino"},
	{"vitisai", "VitisAI", "vitisai"},
	{"coreml", "CoreML", "coreml"},
	{"nnapi", "Nnapi", "nnapi"},
	{"webnn", "WebNN", "webnn"},
	{"tensorrt", "Tensorrt", "tensorrt"},
	{"nv_tensorrt_rtx", "NvTensorRTRTX", "nv_tensorrt_rtx"},
	{"cuda", "CUDA", "cuda"},
	{"migraphx", "MIGraphX", "migraphx"},
	{"dml", "Dml", "dml"},
	{"webgpu", "WebGpu", "webgpu"},
	{"xnnpack", "Xnnpack", "xnnpack"},
	{"onednn", "Dnnl", "dnnl"},
}

// ShortName gives the name that this project uses for a provider: "qnn" for
// "QNNExecutionProvider". Every name that this package returns is short.
func ShortName(name string) string {
	name = strings.TrimSuffix(strings.ToLower(name), strings.ToLower(fullSuffix))
	for _, p := range providerNames {
		if strings.EqualFold(name, p.full) {
			return p.short
		}
	}
	return name
}

// fullName gives the runtime's name for a short one.
func fullName(short string) string {
	for _, p := range providerNames {
		if short == p.short {
			return p.full + fullSuffix
		}
	}
	return short
}

// PluginName guesses from its file name which provider a library holds.
func PluginName(path string) string {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	stem = strings.TrimPrefix(strings.TrimPrefix(stem, "lib"), "onnxruntime_providers_")
	stem = strings.TrimSuffix(stem, "_plugin")
	for _, p := range providerNames {
		if stem == p.library {
			return p.short
		}
	}
	return stem
}

// Settings returns all the options to give the provider. The device is the one
// that a plugin offers, and nil for a provider that is built in.
func (p Provider) Settings(device *Device) map[string]string {
	settings := map[string]string{}
	switch ShortName(p.Name) {
	case "qnn":
		p.qnnDefaults(settings, device != nil && device.Type == "npu")
	case "openvino":
		if device == nil && p.Device != "" {
			settings["device_type"] = strings.ToUpper(p.Device)
		}
	case "coreml":
		units := map[string]string{"npu": "CPUAndNeuralEngine", "gpu": "CPUAndGPU", "cpu": "CPUOnly"}
		settings["MLComputeUnits"] = cmp.Or(units[p.Device], "ALL")
	}
	maps.Copy(settings, p.Options)
	return settings
}

func (p Provider) qnnDefaults(settings map[string]string, onChip bool) {
	backend := "htp"
	if p.Device == "gpu" {
		backend = "gpu"
	}
	// QNN refuses a backend that is named twice.
	if p.Options["backend_path"] == "" {
		settings["backend_type"] = backend
	}
	if cmp.Or(p.Options["backend_type"], backend) != "htp" {
		return
	}
	settings["enable_htp_fp16_precision"] = "1"
	if !onChip {
		settings["soc_model"] = "60"
	}
}
