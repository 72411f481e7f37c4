package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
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
	debug.SetGCPercent(1000) // the collector first runs at 4 MB for each hundred percent, and most runs end before 40 MB
	paceCollections()
}

// paceCollections lets a small heap grow to five times its size after each collection, and a large one by half.
func paceCollections() {
	const room, leastPercent, mostPercent = 160 << 20, 50, 400
	runtime.AddCleanup(new(*byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*room/(live[0].Value.Uint64()+1), leastPercent), mostPercent)))
		paceCollections()
	}, struct{}{})
}
