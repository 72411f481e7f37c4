package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// delayCollections suits the collector to a process that builds one large structure and then exits.
// It does nothing if the user has configured the collector.
func delayCollections() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The collector first runs at 4 MB for each hundred percent. Most runs end before 40 MB.
	const firstPercent, laterPercent = 1000, 400
	debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
