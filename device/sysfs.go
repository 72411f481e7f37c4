package device

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// linuxDevices reads /proc, /sys and /dev under root. It serves Android too.
func linuxDevices(root fs.FS) []Device {
	system := linuxSystem{root}
	cpu := system.cpu()
	devices := append(system.pciDevices(), cpu)
	add := func(kind, vendor, name string, paths ...string) {
		listed := slices.ContainsFunc(devices, func(d Device) bool { return d.Type == kind && (d.Vendor == vendor || vendor == "") })
		if !listed && slices.ContainsFunc(paths, system.exists) {
			d := Device{Type: kind, Vendor: vendor, Name: name}
			if vendor == cpu.Vendor {
				d.SoC = cpu.SoC
			}
			devices = append(devices, d)
		}
	}
	// These have no PCI function, or a container hides it.
	add(NPU, "Qualcomm", "Hexagon", "dev/fastrpc-cdsp*", "dev/adsprpc-smd")
	add(GPU, "Qualcomm", "Adreno", "dev/kgsl-3d0", "sys/bus/platform/drivers/adreno/*.gpu")
	add(GPU, "NVIDIA", "", "dev/nvidia0", "dev/nvhost-gpu", "dev/nvgpu")
	add(GPU, "Arm", "Mali", "dev/mali0")
	add(GPU, "", "Windows host's, through WSL", "dev/dxg")
	return devices
}

type linuxSystem struct{ fs.FS }

func (s linuxSystem) read(name string) string {
	data, _ := fs.ReadFile(s, name) // what cannot be read is not there
	return strings.TrimSpace(string(data))
}

func (s linuxSystem) exists(pattern string) bool {
	matches, _ := fs.Glob(s, pattern)
	return len(matches) > 0
}

func (s linuxSystem) cpu() Device {
	cpu := Device{Type: CPU}
	first, _, _ := strings.Cut(s.read("proc/cpuinfo"), "\n\n")
	for line := range strings.Lines(first) {
		key, value, _ := strings.Cut(line, ":")
		switch value = strings.TrimSpace(value); strings.TrimSpace(key) {
		case "vendor_id":
			cpu.Vendor = vendorName(value)
		case "model name":
			cpu.Name = value
		case "CPU implementer":
			cpu.Vendor = map[string]string{"0x41": "Arm", "0x4e": "NVIDIA", "0x51": "Qualcomm", "0x61": "Apple"}[value]
		}
	}
	if s.read("sys/devices/soc0/family") == "Snapdragon" {
		machine := s.read("sys/devices/soc0/machine")
		cpu.Vendor, cpu.SoC = "Qualcomm", snapdragonChip(machine)
		if cpu.SoC == "" {
			cpu.SoC = machine
		}
	}
	return cpu
}

func (s linuxSystem) pciDevices() []Device {
	// Displays of other vendors are management or emulated adapters, which compute nothing.
	vendors := map[string]string{"0x10de": "NVIDIA", "0x8086": "Intel", "0x1002": "AMD", "0x1022": "AMD"}
	const display, accelerator = "0x03", "0x12"
	amdNPUs := []string{"0x1502", "0x17f0", "0x17f1", "0x17f3", "0x1b0a", "0x1b0c"} // filed as signal processors
	var devices []Device
	dirs, _ := fs.Glob(s, "sys/bus/pci/devices/*")
	for _, dir := range dirs {
		id := s.read(path.Join(dir, "vendor"))
		vendor := vendors[id]
		if vendor == "" {
			continue
		}
		// An accelerator with AMD's graphics id is an Instinct GPU.
		switch class := s.read(path.Join(dir, "class")); {
		case strings.HasPrefix(class, display), strings.HasPrefix(class, accelerator) && id == "0x1002":
			devices = append(devices, Device{Type: GPU, Vendor: vendor})
		case strings.HasPrefix(class, accelerator) && vendor == "Intel":
			devices = append(devices, Device{Type: NPU, Vendor: vendor, SoC: intelChip(s.read(path.Join(dir, "device")))})
		case id == "0x1022" && slices.Contains(amdNPUs, s.read(path.Join(dir, "device"))):
			devices = append(devices, Device{Type: NPU, Vendor: vendor})
		}
	}
	return devices
}

// snapdragonChip gives QNN's name for a laptop chip, which systems know by its part number; else "".
func snapdragonChip(name string) string {
	for _, chip := range [][2]string{
		{"X2E", "SC8480XP"}, {"X2P", "SC8480XP"}, {"X1E", "SC8380XP"}, {"X1P", "SC8380XP"}, {"X126", "SC8380XP"}, {"8cx Gen 3", "SC8280X"},
	} {
		if strings.Contains(name, chip[0]) {
			return chip[1]
		}
	}
	return ""
}
