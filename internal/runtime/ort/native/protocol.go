package native

import "time"

// Protocol tells releases apart whose workers cannot stand in for each other. Raise it
// with any change to what a Request or a Reply holds or means: gob skips unknown fields.
const Protocol = 3

// WorkerVariable holds the two pipes of a worker. They are not its standard
// streams, because providers print to those.
const WorkerVariable = "ONNXTOOL_ORT_WORKER"

// OptimizedFile is where, in its folder, a worker writes what Options.Optimized asks for.
const OptimizedFile = "optimized.onnx"

// A Verb says what a Request asks for.
type Verb int

// The verbs. VerbGreet comes first, and shows that the process has become a worker.
const (
	VerbOpen Verb = iota
	VerbInfo
	VerbLoad
	VerbRun
	VerbRelease
	VerbGreet
	VerbTime
)

// A Request is a message to a worker.
type Request struct {
	Verb      Verb
	Folder    string    // greet: where to work from now on
	Libraries Libraries // open
	Model     Model     // load
	Options   Options   // load
	Session   int       // run, time, release
	Inputs    map[string]Value
	Outputs   []string
	Runs      int           // time: the most to make
	Budget    time.Duration // time: no run starts after it
}

// A Fault says whose fault a failed request is.
type Fault int

// The faults.
const (
	FaultNone Fault = iota
	FaultModel
	FaultProvider
	FaultLibrary
)

// A Reply answers one Request.
type Reply struct {
	Fault   Fault
	Message string

	Protocol        int
	Version         string
	Info            Info
	Session         int
	Assignment      []Group
	Inputs, Outputs []string
	Values          []Value
	Times           []time.Duration // of the load, or of each run
	BaseBytes       int64           // as PeakBytes, before a load
	PeakBytes       int64           // the most memory that the worker has held; only for Options.Production and VerbTime
}

// A Node is a node as the runtime has it when it asks the providers. Its name
// may be empty, repeated or made up.
type Node struct{ Name, Domain, Op string }

// A Group is one claim of a provider: a partition if the provider compiles,
// otherwise a single node.
type Group struct {
	Provider string
	Nodes    []Node
}

// A Kind is the form of a Value.
type Kind int

// The kinds. None is an optional value that is absent.
const (
	None Kind = iota
	Tensor
	Sequence
	Map
)

// An Element is a type of a tensor's elements, as ONNX numbers them.
type Element int32

// A Value is an input or an output of a model, as it goes through a Pipe.
type Value struct {
	Kind    Kind
	Type    Element
	Shape   []int64
	Size    int // of data
	Strings []string
	Items   []Value

	data []byte
}
