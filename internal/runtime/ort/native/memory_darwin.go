//go:build !noort && (amd64 || arm64)

package native

import "syscall"

// peakMemory returns the most bytes that this process has held, or 0.
func peakMemory() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Maxrss
}

// returnMemory has nothing to do, as the allocator gives back large blocks by itself.
func returnMemory() {}
