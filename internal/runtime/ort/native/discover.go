//go:build !noort && (linux || darwin || windows) && (amd64 || arm64)

package native

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// discover registers the plugins and lists the devices, once. A session on the
// CPU does without it, so that a broken plugin cannot spoil one.
func (s *server) discover() *Info {
	if s.info != nil {
		return s.info
	}
	s.info = &Info{}
	var names handle
	var count int32
	s.do(fnGetAvailableProviders, &names, &count)
	for _, name := range view[handle](names, int(count)) {
		s.info.BuiltIn = append(s.info.BuiltIn, ShortName(goString(name)))
	}
	for _, path := range s.libraries.Plugins {
		s.register(path)
	}
	s.devices = slices.Clone(s.list(fnGetEpDevices, s.env))
	for _, device := range s.devices {
		s.info.Devices = append(s.info.Devices, s.describe(device))
	}
	return s.info
}

func (s *server) register(path string) {
	plugin := Plugin{Name: PluginName(path), Path: path}
	// Some built-in providers have a library too, which the runtime loads itself.
	if slices.Contains(s.info.BuiltIn, plugin.Name) && filepath.Dir(path) == filepath.Dir(s.libraries.Runtime) {
		return
	}
	s.do(fnRegisterExecutionProviderLibrary, s.env, fullName(plugin.Name), nativePath(path))
	if err := s.take(); err != nil {
		plugin.Problem = err.Error()
	}
	s.info.Plugins = append(s.info.Plugins, plugin)
}

func (s *server) describe(device handle) Device {
	hardware := s.get(fnEpDeviceDevice, device)
	d := Device{
		Provider: ShortName(goString(s.get(fnEpDeviceEpName, device))),
		Type:     map[uint32]string{0: "cpu", 1: "gpu", 2: "npu"}[uint32(s.get(fnHardwareDeviceType, hardware))],
		Vendor:   goString(s.get(fnHardwareDeviceVendor, hardware)),
		VendorID: uint32(s.get(fnHardwareDeviceVendorID, hardware)),
		Metadata: map[string]string{},
	}
	for _, pairs := range []handle{s.get(fnHardwareDeviceMetadata, hardware), s.get(fnEpDeviceEpMetadata, device)} {
		var keys, values handle
		var count int
		s.get(fnGetKeyValuePairs, pairs, &keys, &values, &count)
		for i, key := range view[handle](keys, count) {
			d.Metadata[goString(key)] = goString(view[handle](values, count)[i])
		}
	}
	return d
}

// appendProvider adds a provider to session options.
func (s *server) appendProvider(options handle, p Provider, skipCompile bool) {
	name := ShortName(p.Name)
	if name == "cpu" || s.err != nil {
		return
	}
	info := s.discover()
	var device *Device
	index := pickDevice(info.Devices, name, p.Device)
	if index >= 0 {
		device = &info.Devices[index]
	}
	settings := p.Settings(device)
	if name == "qnn" && skipCompile {
		s.divertCompiler(settings, device)
	}
	keys, values := columns(settings)
	switch {
	case device != nil:
		s.do(fnAppendProviderV2, options, s.env, s.devices[index:], 1, keys, values, len(keys))
	case slices.Contains(info.BuiltIn, name):
		s.appendBuiltIn(options, name, keys, values)
	default:
		s.err = s.whyMissing(name, p.Device)
		return
	}
	if s.err != nil {
		s.err = fmt.Errorf("%s does not start: %w", name, s.err)
	}
}

// divertCompiler has QNN hand its graphs to the Saver backend, which only
// writes them down. Validation stays with the real backend in the plugins that
// know skip_backend_op_validation; older ones would accept everything.
func (s *server) divertCompiler(settings map[string]string, device *Device) {
	if device == nil {
		return
	}
	plugin := device.Metadata["library_path"]
	saver := filepath.Join(filepath.Dir(plugin), LibraryFile("QnnSaver"))
	if s.validatesApart == nil {
		code, _ := os.ReadFile(plugin) // what cannot be read compiles as usual
		_, err := os.Stat(saver)
		s.validatesApart = new(err == nil && strings.Contains(string(code), "skip_backend_op_validation"))
	}
	if *s.validatesApart {
		_ = os.RemoveAll("saver_output") // the last model's, which only takes up room
		settings["qnn_saver_path"] = saver
	}
}

func (s *server) appendBuiltIn(options handle, name string, keys, values []string) {
	// The oldest providers each have an options object of their own.
	own := func(create, update, add, release function) {
		if object := s.out(create); object != 0 {
			s.do(update, object, keys, values, len(keys))
			s.do(add, options, object)
			s.get(release, object)
		}
	}
	switch name {
	case "cuda":
		own(fnCreateCUDAProviderOptions, fnUpdateCUDAProviderOptions, fnAppendProviderCUDAV2, fnReleaseCUDAProviderOptions)
	case "tensorrt":
		own(fnCreateTensorRTProviderOptions, fnUpdateTensorRTProviderOptions, fnAppendProviderTensorRTV2, fnReleaseTensorRTProviderOptions)
	case "onednn":
		own(fnCreateDnnlProviderOptions, fnUpdateDnnlProviderOptions, fnAppendProviderDnnl, fnReleaseDnnlProviderOptions)
	default:
		s.do(fnAppendProvider, options, fullName(name), keys, values, len(keys))
	}
}

func (s *server) whyMissing(name, kind string) error {
	for _, plugin := range s.info.Plugins {
		switch {
		case plugin.Name != name:
		case plugin.Problem != "":
			return fmt.Errorf("the %s plugin does not load: %s", name, plugin.Problem)
		default:
			return fmt.Errorf("the %s plugin offers no %s on this machine", name, strings.TrimSpace(kind+" device"))
		}
	}
	for _, plugin := range s.info.Plugins {
		if plugin.Problem != "" {
			return fmt.Errorf("there is no %s, and %s does not load as a plugin: %s", name, plugin.Path, plugin.Problem)
		}
	}
	remedy := "name its plugin with --ep-lib, or a runtime that has it with --ort-lib"
	if command := InstallCommand(name); command != "" {
		remedy = "name its plugin with --ep-lib, or install it: " + command
	}
	return fmt.Errorf("%s has no %s; %s", s.libraries.Runtime, name, remedy)
}
