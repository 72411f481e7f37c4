package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/base/suggest"
)

// The kinds of device.
const (
	NPU = "npu"
	GPU = "gpu"
	CPU = "cpu"
)

// Devices lists the kinds of device, the most preferred first.
func Devices() []string { return []string{NPU, GPU, CPU} }

// An EP is an execution provider of the catalog.
type EP struct {
	Name    string
	Full    string   // ONNX Runtime's name for it; empty if it is no part of the runtime
	Devices []string // the first is the default
	Vendor  string   // whose hardware it needs; may be empty
	Manual  bool     // never chosen automatically

	Aliases    []string
	Deprecated []string // aliases that still work, with a warning
}

// Catalog lists the providers.
func Catalog() []EP {
	npu, gpu, cpu := []string{NPU}, []string{GPU}, []string{CPU}
	return []EP{
		{Name: "qnn", Full: "QNNExecutionProvider", Devices: []string{NPU, GPU}, Vendor: "Qualcomm"},
		{Name: "openvino", Full: "OpenVINOExecutionProvider", Devices: Devices(), Vendor: "Intel", Deprecated: []string{"ov"}},
		{Name: "vitisai", Full: "VitisAIExecutionProvider", Devices: npu, Vendor: "AMD", Deprecated: []string{"vitis"}},
		{Name: "coreml", Full: "CoreMLExecutionProvider", Devices: Devices(), Vendor: "Apple"},
		{Name: "nnapi", Full: "NnapiExecutionProvider", Devices: []string{NPU, GPU}},
		{Name: "webnn", Full: "WebNNExecutionProvider", Devices: Devices()},
		{Name: "tensorrt", Full: "TensorrtExecutionProvider", Devices: gpu, Vendor: "NVIDIA", Aliases: []string{"trt"}},
		{
			Name: "nv_tensorrt_rtx", Full: "NvTensorRTRTXExecutionProvider", Devices: gpu, Vendor: "NVIDIA",
			Aliases: []string{"nvtensorrtrtx"}, Deprecated: []string{"trtrtx"},
		},
		{Name: "cuda", Full: "CUDAExecutionProvider", Devices: gpu, Vendor: "NVIDIA"},
		{Name: "migraphx", Full: "MIGraphXExecutionProvider", Devices: gpu, Vendor: "AMD"},
		{Name: "dml", Full: "DmlExecutionProvider", Devices: gpu, Aliases: []string{"directml"}},
		{Name: "webgpu", Full: "WebGpuExecutionProvider", Devices: gpu},
		{Name: "xnnpack", Full: "XnnpackExecutionProvider", Devices: cpu},
		{Name: "onednn", Full: "DnnlExecutionProvider", Devices: cpu, Aliases: []string{"dnnl"}, Deprecated: []string{"mkldnn"}},
		{Name: "cpu", Full: "CPUExecutionProvider", Devices: cpu},
		{Name: "onnxgo", Devices: cpu, Manual: true},
	}
}

// ErrName is the kind of error for a provider, device, chip or option that does not exist.
var ErrName = errors.New("unknown name")

type nameError string

func (e nameError) Error() string { return string(e) }
func (e nameError) Unwrap() error { return ErrName }

func unknownName(kind, name string, valid []string) error {
	return nameError(suggest.Unknown(kind, name, valid))
}

// LookupEP finds a provider by any of its names, in any letter case. The warning is empty unless the name is deprecated.
func LookupEP(name string) (ep EP, warning string, err error) {
	name = strings.TrimSpace(name)
	var names []string
	for _, ep := range Catalog() {
		switch {
		case strings.EqualFold(name, ep.Name), name != "" && strings.EqualFold(name, ep.Full), containsFold(ep.Aliases, name):
			return ep, "", nil
		case containsFold(ep.Deprecated, name):
			return ep, fmt.Sprintf("the provider name %q is deprecated; use %q", name, ep.Name), nil
		}
		names = append(names, ep.Name)
	}
	return EP{}, "", unknownName("provider", name, names)
}

// LookupDevice returns the kind of device that a name in any letter case stands for.
func LookupDevice(name string) (string, error) {
	if device := strings.ToLower(strings.TrimSpace(name)); slices.Contains(Devices(), device) {
		return device, nil
	}
	return "", unknownName("device", name, Devices())
}

// Device returns the named device of the provider, or its first if the name is empty.
func (ep EP) Device(name string) (string, error) {
	if name == "" {
		return ep.Devices[0], nil
	}
	device, err := LookupDevice(name)
	if err == nil && !slices.Contains(ep.Devices, device) {
		return "", nameError(fmt.Sprintf("%s has no %s device; it has: %s", ep.Name, device, strings.Join(ep.Devices, ", ")))
	}
	return device, err
}

func containsFold(names []string, name string) bool { return indexFold(names, name) >= 0 }
