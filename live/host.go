package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/device"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// Host describes this machine: its hardware, and for each provider whether it
// is built and runnable, or why not. With no ONNX Runtime it returns the
// hardware all the same, along with an error that matches ErrNotFound.
func Host(ctx context.Context, c Config) (device.Host, error) {
	h := device.Host{Devices: device.Hardware()}
	runtime, err := ort.Start(ctx, ort.Config(c))
	var info ort.Info
	if err == nil {
		defer runtime.Close()
		h.ORTVersion = runtime.Version()
		info, err = runtime.Info(ctx)
	}
	h.Devices = withOffered(h.Devices, info.Devices)
	for _, ep := range profile.Catalog() {
		if ep.Full == "" {
			continue
		}
		p := device.Provider{Name: ep.Name, Version: info.Version(ep.Name), Reason: "there is no usable ONNX Runtime"}
		if err == nil {
			p.Built, p.Reason = installed(info, ep.Name)
		}
		if p.Reason == "" {
			p.Devices, p.Reason = startOn(ctx, runtime, ep, h.DevicesFor(ep.Name))
			p.Runnable = len(p.Devices) > 0
		}
		h.Providers = append(h.Providers, p)
	}
	return h, errors.Join(err, ctx.Err())
}

// withOffered adds the accelerators that the runtime knows and the system did not show.
func withOffered(hardware []device.Device, offered []ort.Device) []device.Device {
	for _, o := range offered {
		known := slices.ContainsFunc(hardware, func(d device.Device) bool { return d.Type == o.Type })
		if !known && o.VendorID != 0 && o.Metadata["is_virtual"] != "1" {
			hardware = slices.Insert(hardware, 0, device.Device{Type: o.Type, Vendor: o.Vendor})
		}
	}
	return hardware
}

func installed(info ort.Info, name string) (built bool, problem string) {
	for _, plugin := range info.Plugins {
		if plugin.Name == name && plugin.Problem != "" {
			return true, "its plugin does not load: " + plugin.Problem
		} else if plugin.Name == name {
			return true, ""
		}
	}
	if info.Has(name) {
		return true, ""
	}
	return false, "this runtime is built without it, and no plugin is installed"
}

// startOn returns the types of device on which a provider starts, or else why there are none.
func startOn(ctx context.Context, runtime *ort.Runtime, ep profile.EP, devices []device.Device) (kinds []string, problem string) {
	problem = fmt.Sprintf("this machine has no %s", strings.TrimSpace(ep.Vendor+" "+strings.Join(ep.Devices, " or ")))
	for _, d := range devices {
		if err := runtime.Check(ctx, ort.Provider{Name: ep.Name, Device: d.Type}); err != nil {
			problem = err.Error()
		} else {
			kinds = append(kinds, d.Type)
		}
	}
	if len(kinds) > 0 {
		problem = ""
	}
	return kinds, problem
}
