package device

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func outline(devices []Device) string {
	var words []string
	for _, d := range ranked(devices) {
		words = append(words, strings.TrimRight(d.Type+":"+d.Vendor+":"+d.SoC, ":"))
	}
	return strings.Join(words, " ")
}

// linuxRoot takes files as name and content, and PCI functions as "pci" and "class vendor device".
func linuxRoot(files ...string) fstest.MapFS {
	root := fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		if files[i] != "pci" {
			root[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
			continue
		}
		for k, content := range strings.Fields(files[i+1]) {
			name := fmt.Sprintf("sys/bus/pci/devices/0000:%02x:00.0/%s", i, []string{"class", "vendor", "device"}[k])
			root[name] = &fstest.MapFile{Data: []byte(content + "\n")}
		}
	}
	return root
}

func TestLinux(t *testing.T) {
	const (
		intel = "processor\t: 0\nvendor_id\t: GenuineIntel\nmodel name\t: Intel(R) Core(TM) Ultra 7 155H\n\nprocessor\t: 1\n"
		amd   = "processor\t: 0\nvendor_id\t: AuthenticAMD\nmodel name\t: AMD Ryzen AI 9 HX 370 w/ Radeon 890M\n"
		arm   = "processor\t: 0\nBogoMIPS\t: 38.40\nCPU implementer\t: 0x41\nCPU part\t: 0xd46\n"
	)
	for want, root := range map[string]fstest.MapFS{
		"cpu": linuxRoot(),
		"npu:Intel:MeteorLake gpu:Intel gpu:NVIDIA cpu:Intel": linuxRoot("proc/cpuinfo", intel, "pci", "0x030000 0x8086 0x7d55", "pci", "0x120000 0x8086 0x7d1d",
			"pci", "0x118000 0x8086 0x7d03", "pci", "0x030200 0x10de 0x28a0", "pci", "0x040300 0x10de 0x22be", "dev/nvidia0", ""),
		"npu:AMD gpu:AMD cpu:AMD":                   linuxRoot("proc/cpuinfo", amd, "pci", "0x038000 0x1002 0x150e", "pci", "0x118000 0x1022 0x17f0", "pci", "0x118000 0x1022 0x164a"),
		"npu:AMD cpu:AMD":                           linuxRoot("proc/cpuinfo", amd, "pci", "0x118000 0x1022 0x1b0a"),
		"npu:Qualcomm:QCS9100 cpu:Qualcomm:QCS9100": linuxRoot("dev/fastrpc-cdsp1", "", "sys/devices/soc0/family", "Snapdragon\n", "sys/devices/soc0/machine", "QCS9100\n"),
		"gpu:AMD cpu:AMD":                           linuxRoot("proc/cpuinfo", amd, "pci", "0x030000 0x1a03 0x2000", "pci", "0x120000 0x1002 0x74a1"),
		"gpu cpu:Intel":                             linuxRoot("proc/cpuinfo", intel, "pci", "0x030200 0x1414 0x008e", "dev/dxg", ""),
		"gpu:NVIDIA cpu:Arm":                        linuxRoot("proc/cpuinfo", arm, "dev/nvhost-gpu", ""),
		"npu:Qualcomm:SM8550 gpu:Qualcomm:SM8550 cpu:Qualcomm:SM8550": linuxRoot("proc/cpuinfo", arm, "dev/adsprpc-smd", "", "dev/kgsl-3d0", "",
			"sys/devices/soc0/family", "Snapdragon\n", "sys/devices/soc0/machine", "SM8550\n"),
		"npu:Qualcomm:SC8380XP cpu:Qualcomm:SC8380XP": linuxRoot("dev/fastrpc-cdsp", "", "sys/devices/soc0/family", "Snapdragon\n", "sys/devices/soc0/machine", "X1E80100\n"),
	} {
		if got := outline(linuxDevices(root)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWindowsAndMacOS(t *testing.T) {
	for want, devices := range map[string][]Device{
		"npu:Qualcomm:SC8380XP gpu:Qualcomm:SC8380XP cpu:Qualcomm:SC8380XP": windowsDevices(
			"Qualcomm Technologies Inc", "Snapdragon(R) X Elite - X1E80100 - Qualcomm(R) Oryon(TM) CPU", []adapter{
				{GPU, "Qualcomm(R) Adreno(TM) X1-85 GPU", "Qualcomm Incorporated", `ACPI\VEN_QCOM&DEV_0C36`},
				{NPU, "Snapdragon(R) X Elite - X1E80100 - Qualcomm(R) Hexagon(TM) NPU", "Qualcomm Technologies, Inc.", `ACPI\VEN_QCOM&DEV_0D0A`},
				{GPU, "Microsoft Remote Display Adapter", "Microsoft", `RdpIdd_IndirectDisplay`},
			}),
		"npu:Intel:LunarLake gpu:NVIDIA cpu:Intel": windowsDevices("GenuineIntel", "Intel(R) Core(TM) Ultra 7 155H", []adapter{
			{NPU, "Intel(R) AI Boost", "Intel Corporation", `PCI\VEN_8086&DEV_643E&SUBSYS_0CE31028&REV_04`},
			{GPU, "NVIDIA GeForce RTX 4060 Laptop GPU", "NVIDIA", `PCI\VEN_10DE&DEV_28A0`},
			{GPU, "Microsoft Basic Display Adapter", "(Standard display types)", `PCI\VEN_8086&DEV_7D55`},
		}),
		"npu:AMD gpu:AMD cpu:AMD": windowsDevices("AuthenticAMD", "AMD Ryzen AI 9 HX 370 w/ Radeon 890M   ", []adapter{
			{NPU, "NPU Compute Accelerator Device", "AMD", `PCI\VEN_1022&DEV_17F0`},
			{GPU, "AMD Radeon(TM) 890M Graphics", "Advanced Micro Devices, Inc.", `PCI\VEN_1002&DEV_150E`},
		}),
		"npu:Apple:M2 Pro gpu:Apple:M2 Pro cpu:Apple:M2 Pro": macDevices("Apple M2 Pro"),
		"gpu:Apple:M1 cpu:Apple:M1":                          macDevices("Apple M1 (Virtual)"),
		"gpu cpu:Intel":                                      macDevices("Intel(R) Core(TM) i7-9750H CPU @ 2.60GHz"),
	} {
		if got := outline(devices); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestThisMachineHasACPU(t *testing.T) {
	if devices := Hardware(); devices[len(devices)-1].Type != CPU {
		t.Errorf("got %v", devices)
	}
}
