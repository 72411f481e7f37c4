package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// tuneCollector calls the first function that it is given, and no other. It does
// nothing unless the command has the process to itself, and the user has not configured the collector.
var tuneCollector = func(func()) {}

func ownCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		tuneCollector = new(sync.Once).Do
	}
}

// hastenCollections suits the collector to a process through which large tensors pass. They hold no pointers, so it has little to do.
func hastenCollections() { debug.SetGCPercent(60) }

// delayCollections suits the collector to a process that builds one large structure and then exits.
func delayCollections() {
	// The collector first runs at 4 MB for each hundred percent. Most runs end before 40 MB.
	const firstPercent, laterPercent = 1000, 400
	debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, laterPercent)
}
