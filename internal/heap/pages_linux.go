package heap

import (
	"bytes"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// useHugePages marks the room that the heap will grow into. The runtime maps memory only as it needs it, which
// drops any earlier mark, so the room is allocated, marked and freed. It is never touched, and costs no memory.
func useHugePages(room int) {
	policy, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if !bytes.Contains(policy, []byte("[madvise]")) || !canMap(2*room) {
		return
	}
	skipToHugePage()
	_ = unix.Madvise(make([]byte, room), unix.MADV_HUGEPAGE) // it is only advice
	runtime.GC()
}

// skipped keeps the heap out of the rest of the page that it has begun in small ones.
var skipped [2][]byte

func skipToHugePage() {
	const hugePage, probe = 2 << 20, 512 << 10 // the probe is too large for any gap
	skipped[0] = make([]byte, probe)
	end := uintptr(unsafe.Pointer(unsafe.SliceData(skipped[0]))) + probe
	skipped[1] = make([]byte, -end%hugePage)
}

// canMap tries the limits on address space and overcommitment, past which an allocation would end the process.
func canMap(size int) bool {
	trial, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(trial) == nil
}
