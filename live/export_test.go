package live

import "github.com/onnxtool/onnxtool/graph"

// WatchRuns has each run of a model that is loaded from now on reported.
func (r *Runtime) WatchRuns(watch func(*graph.Model)) { r.watch = watch }
