package profile

import (
	"cmp"
	"fmt"
	"strings"
)

// A deviceOption is an option by which a provider chooses its device.
type deviceOption struct {
	ep, name string
	// words maps a part of the value, in lower case, to the device that it stands for.
	words map[string]string
}

var deviceOptions = [...]deviceOption{
	{"qnn", "backend_type", map[string]string{"htp": NPU, "gpu": GPU, "cpu": CPU}},
	{"qnn", "backend_path", map[string]string{"qnnhtp": NPU, "qnngpu": GPU, "qnncpu": CPU}},
	{"openvino", "device_type", map[string]string{"npu": NPU, "gpu": GPU, "cpu": CPU}},
}

// deviceOf returns the device that an option chooses, or "" unless it names exactly one.
func deviceOf(ep, option, value string) (found string) {
	for _, o := range deviceOptions {
		for word, device := range o.words {
			if o.ep != ep || o.name != option || !strings.Contains(strings.ToLower(value), word) {
				continue
			}
			if found != "" {
				return ""
			}
			found = device
		}
	}
	return found
}

// NamedDevice returns the device that the name or the provider's options choose, or "" if neither does.
func (ep EP) NamedDevice(name string, options map[string]string) (string, error) {
	for _, o := range deviceOptions {
		device := deviceOf(ep.Name, o.name, options[o.name])
		if device != "" && name != "" && !strings.EqualFold(strings.TrimSpace(name), device) {
			return "", nameError(fmt.Sprintf("the option %s=%s chooses the %s, not the %s; leave one of them out", o.name, options[o.name], device, name))
		}
		name = cmp.Or(device, name)
	}
	if name == "" {
		return "", nil
	}
	return ep.Device(name)
}
