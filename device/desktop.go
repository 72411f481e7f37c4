package device

import (
	"cmp"
	"strings"
)

// An adapter is a display or compute accelerator as Windows describes it.
type adapter struct {
	kind, description, manufacturer string
	hardwareID                      string // as PCI\VEN_10DE&DEV_2684
}

// windowsDevices interprets the processor's registry key and the adapters that are present.
func windowsDevices(processorVendor, processorName string, adapters []adapter) []Device {
	cpu := Device{Type: CPU, Vendor: vendorName(processorVendor), SoC: snapdragonChip(processorName), Name: strings.TrimSpace(processorName)}
	devices := []Device{cpu}
	for _, a := range adapters {
		// Basic, remote and virtual displays sit on software buses, or have no vendor's driver.
		bus, _, _ := strings.Cut(strings.ToUpper(a.hardwareID), `\`)
		if bus != "PCI" && bus != "ACPI" || strings.HasPrefix(a.description, "Microsoft") {
			continue
		}
		d := Device{Type: a.kind, Vendor: vendorName(cmp.Or(a.manufacturer, a.description)), Name: a.description}
		if d.Vendor == cpu.Vendor {
			d.SoC = cpu.SoC
		}
		d.SoC = cmp.Or(intelChip(a.hardwareID), d.SoC)
		devices = append(devices, d)
	}
	return devices
}

// macDevices interprets the processor's brand string.
func macDevices(brand string) []Device {
	chip, appleSilicon := strings.CutPrefix(brand, "Apple ")
	if !appleSilicon {
		return []Device{{Type: GPU}, {Type: CPU, Vendor: vendorName(brand), Name: brand}}
	}
	chip, virtual := strings.CutSuffix(chip, " (Virtual)")
	devices := []Device{{GPU, "Apple", chip, brand}, {CPU, "Apple", chip, brand}}
	if !virtual { // a guest has no access to it
		devices = append(devices, Device{NPU, "Apple", chip, "Neural Engine"})
	}
	return devices
}
