package ort

import (
	"runtime"

	"golang.org/x/sys/windows"
)

// libraryArch names the folder of libraries, in a package that has several, that suits this process.
// An x86-64 process on a Snapdragon PC reaches the NPU only through those for ARM64EC.
func libraryArch() string {
	const arm64 = 0xaa64 // IMAGE_FILE_MACHINE_ARM64
	var process, machine uint16
	if runtime.GOARCH == "amd64" && windows.IsWow64Process2(windows.CurrentProcess(), &process, &machine) == nil && machine == arm64 {
		return "arm64ec"
	}
	return runtime.GOARCH
}
