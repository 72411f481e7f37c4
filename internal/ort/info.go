package ort

import (
	"context"
	"slices"
)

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
// also starts is for [Runtime.Check] to say.
func (i Info) Has(provider string) bool {
	name := ShortName(provider)
	return slices.Contains(i.BuiltIn, name) ||
		slices.ContainsFunc(i.Devices, func(d Device) bool { return d.Provider == name })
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

// Info registers the plugins and lists providers and devices.
func (r *Runtime) Info(ctx context.Context) (Info, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	answer, err := r.ask(ctx, request{Verb: verbInfo})
	return answer.Info, err
}
