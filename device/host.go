// Package device chooses where a model should run: which execution provider
// (EP), on which device.
//
// The choice is a pure function of a Host. That comes from live.Host for this
// machine, from ReadHost for another, or from a literal in a test.
package device

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile"
)

// The types of device, from the most to the least preferred.
const (
	NPU = profile.NPU // "npu"
	GPU = profile.GPU // "gpu"
	CPU = profile.CPU // "cpu"
)

// A Host is a machine: its hardware, and the providers of its ONNX Runtime.
type Host struct {
	Devices    []Device // a CPU is implied
	Providers  []Provider
	ORTVersion string // empty if there is no runtime, or it is not known
}

// A Device is one piece of hardware.
type Device struct {
	Type   string // NPU, GPU or CPU
	Vendor string // such as "Qualcomm"; if empty, it suits every provider
	SoC    string // the chip, such as "SC8380XP"; may be empty
	Name   string // for people; may be empty
}

// A Provider is an EP as one host has it. One that can be chosen has both
// Built and Runnable set; only in a host file are they true unless given:
//
//	device.Provider{Name: "qnn", Built: true, Runnable: true}
type Provider struct {
	Name    string   // any of its names in the catalog
	Version string   // may be empty
	Devices []string // the types that it can use here; if empty, all that the catalog gives it
	// Built is true if the runtime has the provider, or its plugin is installed.
	Built bool
	// Runnable is true if it also starts, and has its device.
	Runnable bool
	// Reason says why it is not runnable.
	Reason string
}

// Provider returns the host's entry for an EP. One that it lacks is neither built nor runnable.
func (h Host) Provider(name string) Provider {
	wanted, _, err := profile.LookupEP(name)
	for _, p := range h.Providers {
		if ep, _, _ := profile.LookupEP(p.Name); err == nil && ep.Name == wanted.Name {
			p.Name, p.Runnable = ep.Name, p.Runnable && p.Built
			return p
		}
	}
	return Provider{Name: name}
}

// DevicesFor returns the hardware that an EP can target, one device of each
// type and the most preferred first, whether or not the EP is runnable.
func (h Host) DevicesFor(name string) []Device {
	ep, _, err := profile.LookupEP(name)
	if err != nil {
		return nil
	}
	listed := h.Provider(name).Devices
	var devices []Device
	for _, kind := range profile.Devices() {
		isKind := func(name string) bool { return strings.EqualFold(name, kind) }
		if !slices.Contains(ep.Devices, kind) || len(listed) > 0 && !slices.ContainsFunc(listed, isKind) {
			continue
		}
		if d, found := h.find(kind, ep.Vendor); found {
			devices = append(devices, d)
		}
	}
	return devices
}

// find returns a device of that type which suits the vendor, if one is asked for.
func (h Host) find(kind, vendor string) (Device, bool) {
	seen := false
	for _, d := range h.Devices {
		if !strings.EqualFold(d.Type, kind) {
			continue
		}
		if seen = true; vendor == "" || strings.TrimSpace(d.Vendor) == "" || vendorName(d.Vendor) == vendor {
			d.Type = kind
			return d, true
		}
	}
	return Device{Type: kind}, kind == CPU && !seen
}

// vendorName gives the catalog's name for a vendor, however a system or a person writes it.
func vendorName(text string) string {
	lower := strings.ToLower(text)
	for _, vendor := range [][2]string{
		{"qualcomm", "Qualcomm"}, {"qcom", "Qualcomm"}, {"nvidia", "NVIDIA"}, {"intel", "Intel"}, {"apple", "Apple"},
		{"amd", "AMD"}, {"advanced micro", "AMD"}, {"xilinx", "AMD"},
	} {
		if strings.Contains(lower, vendor[0]) {
			return vendor[1]
		}
	}
	return strings.TrimSpace(text)
}
