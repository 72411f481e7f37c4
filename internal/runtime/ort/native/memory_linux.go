//go:build !noort && (amd64 || arm64)

package native

import (
	"fmt"
	"os"
	"strings"
)

// peakMemory returns the most bytes that this process has held, or 0. Getrusage would count those of its parent too.
func peakMemory() (bytes int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}
