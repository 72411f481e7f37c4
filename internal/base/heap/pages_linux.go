//go:build amd64 || arm64

package heap

import (
	"bytes"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// useHugePages marks the room that the heap will grow into, three times the size of Third. The runtime maps memory only as
// it needs it, which drops any earlier mark, so the room must be allocated, marked and freed. Only a goroutine's stack
// is freed without a collection, which would cost as much as a short run gains. Untouched, the room takes no memory.
// It is all advice: nothing breaks if a later runtime lays out stacks otherwise.
func useHugePages[Third any]() {
	room := (3*unsafe.Sizeof(*(*Third)(nil)) + hugePage - 1) &^ (hugePage - 1)
	policy, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if !bytes.Contains(policy, []byte("[madvise]")) || !canMap(2*int(room)) {
		return
	}
	skipToHugePage()
	var goroutine sync.WaitGroup
	goroutine.Go(func() {
		growStack[Third](nil, nil)
		var top byte
		end := uintptr(unsafe.Pointer(&top)) &^ (hugePage - 1)
		_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, end-room+hugePage, room-hugePage, unix.MADV_HUGEPAGE)
	})
	goroutine.Wait()
}

// growStack has space in its frame for two copies of an argument that it never passes. A stack doubles until the frame fits.
//
//go:noinline
func growStack[Third any](call func(Third), argument *Third) {
	if call != nil {
		call(*argument)
	}
}

// skipped keeps the heap out of the rest of the huge page that it has begun in small ones.
var skipped [2][]byte

func skipToHugePage() {
	const probe = 512 << 10 // too large for any gap
	skipped[0] = make([]byte, probe)
	end := uintptr(unsafe.Pointer(unsafe.SliceData(skipped[0]))) + probe
	skipped[1] = make([]byte, -end%hugePage)
}

// canMap tries the limits on address space and overcommitment, past which an allocation would end the process.
func canMap(size int) bool {
	trial, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	return err == nil && unix.Munmap(trial) == nil
}
