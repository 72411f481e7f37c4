package native

import "slices"

// Info describes an installation of the runtime.
type Info struct {
	BuiltIn []string // the providers that the library was built with
	Plugins []Plugin
	Devices []Device // what the runtime offers; a built-in provider may list none
}

// A Plugin is a provider in a library of its own.
type Plugin struct {
	Name    string
	Path    string
	Version string // of its Python package; empty if it is not in one
	Problem string // why it could not be registered
}

// A Device is a piece of hardware as one provider offers it.
type Device struct {
	Provider string
	Type     string // "cpu", "gpu" or "npu"
	Vendor   string
	VendorID uint32
	Metadata map[string]string // the hardware's and the provider's
}

// Has reports whether a provider is built in or offers a device. Whether it
// also starts is for ort.Runtime.Check to say.
func (i Info) Has(provider string) bool {
	name := ShortName(provider)
	return slices.Contains(i.BuiltIn, name) ||
		slices.ContainsFunc(i.Devices, func(d Device) bool { return d.Provider == name })
}

// Emulates reports whether a provider will work on something else than the kind of device that it is meant for.
func (i Info) Emulates(p Provider) bool {
	at := pickDevice(i.Devices, ShortName(p.Name), p.Device)
	return at >= 0 && (i.Devices[at].Type == "cpu" && p.Device != "cpu" || i.Devices[at].Metadata["is_virtual"] == "1")
}

// pickDevice returns the index of the device to use, or -1.
func pickDevice(devices []Device, provider, kind string) int {
	exact := slices.IndexFunc(devices, func(d Device) bool { return d.Provider == provider && d.Type == kind })
	// OpenVINO runs on the very device that it is given. The others offer the
	// host's processor in place of hardware that they can emulate.
	if exact >= 0 || provider == "openvino" && kind != "" {
		return exact
	}
	return slices.IndexFunc(devices, func(d Device) bool { return d.Provider == provider })
}

// Version returns the version of a provider's plugin, or "".
func (i Info) Version(provider string) string {
	for _, p := range i.Plugins {
		if p.Name == ShortName(provider) {
			return p.Version
		}
	}
	return ""
}
