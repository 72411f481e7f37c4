// Package heap tunes the memory of a process that builds one large structure and then exits.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

const (
	// The collector first runs at 4 MB for each hundred percent. Most runs end before 40 MB.
	firstGCPercent, laterGCPercent = 1000, 400

	firstRoom, laterRoom = 48 << 20, 1 << 30
)

// Tune puts off the first collection and, where the system has them, asks for huge pages: first touching small
// ones takes a third of a run. It does nothing if the user has configured the collector.
func Tune() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	prepare(firstRoom, firstGCPercent)
	garbage := new(*byte)
	runtime.AddCleanup(garbage, func(struct{}) { prepare(laterRoom, laterGCPercent) }, struct{}{})
}

func prepare(room, gcPercent int) {
	debug.SetGCPercent(-1)
	useHugePages(room)
	debug.SetGCPercent(gcPercent)
}
