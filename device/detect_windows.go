package device

import (
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// The setup classes of displays and of compute accelerators.
const (
	displayClass     = "{4d36e968-e325-11ce-bfc1-08002be10318}"
	acceleratorClass = "{f01a9d53-3ff6-48d2-9f97-c8a7004be10c}"
)

func detect() []Device {
	var vendor, name string
	if key, err := registry.OpenKey(registry.LOCAL_MACHINE, `HARDWARE\DESCRIPTION\System\CentralProcessor\0`, registry.QUERY_VALUE); err == nil {
		vendor, _, _ = key.GetStringValue("VendorIdentifier")
		name, _, _ = key.GetStringValue("ProcessorNameString")
		_ = key.Close()
	}
	return windowsDevices(vendor, name, append(presentAdapters(acceleratorClass, NPU), presentAdapters(displayClass, GPU)...))
}

func presentAdapters(class, kind string) []adapter {
	guid, err := windows.GUIDFromString(class)
	if err != nil {
		return nil
	}
	set, err := windows.SetupDiGetClassDevsEx(&guid, "", 0, windows.DIGCF_PRESENT, 0, "")
	if err != nil {
		return nil
	}
	defer set.Close()
	var adapters []adapter
	for i := 0; ; i++ {
		info, err := set.EnumDeviceInfo(i)
		if err != nil {
			return adapters
		}
		text := func(property windows.SPDRP) string {
			value, _ := set.DeviceRegistryProperty(info, property)
			if list, ok := value.([]string); ok && len(list) > 0 {
				return list[0]
			}
			single, _ := value.(string)
			return single
		}
		adapters = append(adapters, adapter{kind, text(windows.SPDRP_DEVICEDESC), text(windows.SPDRP_MFG), text(windows.SPDRP_HARDWAREID)})
	}
}
