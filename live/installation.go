package live

import (
	"slices"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// An Installation names the files of an ONNX Runtime, for a program that loads them itself.
type Installation struct {
	Library string            // an absolute path
	Plugins map[string]string // absolute paths, by the short name of the provider
}

// Find locates what Open would load, without loading it.
func Find(c Config) (Installation, error) {
	libraries, err := ort.Find(c.Library, c.Plugins)
	if err != nil {
		return Installation{}, err
	}
	found := Installation{Library: libraries.Runtime, Plugins: map[string]string{}}
	for _, path := range libraries.Plugins {
		found.Plugins[ort.PluginName(path)] = path
	}
	return found, nil
}

// A Provider is an execution provider, as a binding must add it to its session options.
type Provider struct {
	Name     string            `json:"name"`      // as in "qnn"
	FullName string            `json:"full_name"` // the runtime's, as in "QNNExecutionProvider"
	Plugin   string            `json:"plugin"`    // the library to register; empty if the runtime must have it built in
	Options  map[string]string `json:"options"`
}

// Providers returns those of a target in order of priority, without the CPU, which the runtime adds itself.
// Unless the target names a chip, the options leave the provider to find that of this machine, if it has one.
func (i Installation) Providers(target epcompat.Target) ([]Provider, error) {
	wanted, err := session.ProvidersOf(target)
	if err != nil {
		return nil, err
	}
	leaveChipOpen(target, wanted)
	var providers []Provider
	for _, p := range wanted {
		ep, _, err := profile.LookupEP(p.Name)
		if err != nil {
			return nil, err
		} else if ep.Name == "cpu" {
			continue
		}
		var offered *ort.Device
		if ep.Name == "qnn" && i.Plugins[ep.Name] != "" && hasNPU() {
			offered = &ort.Device{Type: device.NPU}
		}
		providers = append(providers, Provider{Name: ep.Name, FullName: ep.Full, Plugin: i.Plugins[ep.Name], Options: p.Settings(offered)})
	}
	return providers, nil
}

// leaveChipOpen has the provider find the chip of this machine, which need not be the profile's default, unless the target names one.
func leaveChipOpen(target epcompat.Target, providers []ort.Provider) {
	if target.SoC == "" && target.Options["soc_model"] == "" && target.Options["htp_arch"] == "" {
		delete(providers[0].Options, "soc_model")
	}
}

func hasNPU() bool {
	return slices.ContainsFunc(device.Hardware(), func(d device.Device) bool { return d.Type == device.NPU })
}
