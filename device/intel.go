package device

import "strings"

// intelNPUs names the chips by the PCI device ids of their NPUs.
var intelNPUs = map[string]string{
	"7d1d": "MeteorLake", "ad1d": "ArrowLake", "643e": "LunarLake", "b03e": "PantherLake", "fd3e": "WildcatLake", "d71d": "NovaLake",
}

// intelChip takes an NPU's id as Linux gives it (0x643e) or Windows does (PCI\VEN_8086&DEV_643E&REV_04). It may return "".
func intelChip(id string) string {
	id = strings.TrimPrefix(strings.ToLower(id), `pci\ven_8086&dev_`)
	id, _, _ = strings.Cut(strings.TrimPrefix(id, "0x"), "&")
	return intelNPUs[id]
}
