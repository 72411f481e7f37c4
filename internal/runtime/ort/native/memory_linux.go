//go:build !noort && (amd64 || arm64)

package native

import (
	"fmt"
	"os"
	"strings"

	"github.com/ebitengine/purego"
)

// peakMemory returns the most bytes that this process has held, or 0. Getrusage would count those of its parent too.
func peakMemory() (bytes int64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &bytes)
	return bytes << 10
}

// returnMemory gives back what glibc keeps of a freed session, to which the next would add its own.
func returnMemory() {
	if trim, err := findSymbol(purego.RTLD_DEFAULT, "malloc_trim"); err == nil {
		purego.SyscallN(trim, 0)
	}
}
