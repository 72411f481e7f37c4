package device

import "syscall"

func detect() []Device {
	brand, _ := syscall.Sysctl("machdep.cpu.brand_string") // without it, a Mac of no known vendor
	return macDevices(brand)
}
