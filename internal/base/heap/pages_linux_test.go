//go:build amd64 || arm64

package heap

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"unsafe"
)

func TestTheHeapGrowsIntoMarkedRoom(t *testing.T) {
	if policy, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); !strings.Contains(string(policy), "[madvise]") {
		t.Skip("this system does not give huge pages on request")
	}
	useHugePages[firstRoom]()
	useHugePages[laterRoom]()
	block := make([]byte, 16<<20)
	if flags := flagsAt(t, uintptr(unsafe.Pointer(&block[8<<20]))); !strings.Contains(flags, " hg") {
		t.Errorf("a new allocation lies in memory with %s", flags)
	}
}

func flagsAt(t *testing.T, address uintptr) string {
	maps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	inside := false
	for line := range strings.Lines(string(maps)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(line, "%x-%x ", &from, &to); err == nil {
			inside = from <= address && address < to
		} else if inside && strings.HasPrefix(line, "VmFlags:") {
			return line
		}
	}
	return "no flags"
}
