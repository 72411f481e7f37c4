package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The collector first runs at 4 MB for each hundred percent.
const firstGCPercent, laterGCPercent = 1000, 400

// deferCollection lets the heap reach 40 MB before it is first collected, since most runs end before that.
func deferCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(firstGCPercent)
	garbage := new(*byte)
	runtime.AddCleanup(garbage, func(percent int) { debug.SetGCPercent(percent) }, laterGCPercent)
}
