// Package heap tunes the memory of a process that builds one large structure and then exits.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The collector first runs at 4 MB for each hundred percent. Most runs end before 40 MB.
const firstGCPercent, laterGCPercent = 1000, 400

// A third of the room to mark before the first collection, and after each of the next few; see useHugePages.
type (
	firstRoom [64 << 20 / 3]byte
	laterRoom [256 << 20 / 3]byte
)

const laterRooms = 3

// Tune puts off the first collection and, where the system has them, asks for huge pages: first touching small
// ones takes a third of a run. It does nothing if the user has configured the collector.
func Tune() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	useHugePages[firstRoom]()
	afterCollections(laterRooms)
}

func afterCollections(count int) {
	garbage := new(*byte)
	runtime.AddCleanup(garbage, func(left int) {
		debug.SetGCPercent(laterGCPercent)
		useHugePages[laterRoom]()
		if left > 0 {
			afterCollections(left)
		}
	}, count-1)
}
