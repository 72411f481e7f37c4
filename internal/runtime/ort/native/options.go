package native

// A Model is a serialised model, in memory or on disk. Only a model on disk
// can have external data.
type Model struct {
	Bytes []byte
	Path  string // used if Bytes is empty
}

// A Level says how much the runtime optimizes a graph.
type Level int

// The optimization levels. The zero value is the runtime's default.
const (
	LevelAll Level = iota
	LevelNone
	LevelBasic
)

// Options say how to load a model. The zero value loads it on the CPU.
type Options struct {
	Providers []Provider        // in order of priority; the CPU always comes last
	Config    map[string]string // session configuration entries
	Dims      map[string]int64  // free-dimension overrides, by name
	Level     Level
	Threads   int // 0 leaves the choice to the runtime

	// SkipCompile lets QNN validate and partition as usual, and then leaves out
	// its compiler, which takes nearly all of the time. The assignment is the
	// same, but failures of the compiler go unseen, and the session computes
	// nothing. Other providers are not affected.
	SkipCompile bool
	// Production leaves the runtime its memory arena and its spinning threads, as an application would.
	Production bool
	// Log asks for the verbose log of the load.
	Log bool
	// Optimized asks for the model as the runtime has rewritten it. The runtime
	// refuses this once a provider has compiled a node.
	Optimized bool
}
