//go:build !noort && (amd64 || arm64)

package native

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// peakMemory returns the most bytes that this process has held, or 0.
func peakMemory() int64 {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_, _           uint32
		peakWorkingSet uintptr
		_              [7]uintptr
	}
	get := windows.NewLazySystemDLL("kernel32.dll").NewProc("K32GetProcessMemoryInfo")
	_, _, _ = get.Call(uintptr(windows.CurrentProcess()), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.peakWorkingSet)
}

// returnMemory has nothing to do, as the allocator gives back large blocks by itself.
func returnMemory() {}
