package ort

import (
	"fmt"

	"github.com/onnxtool/onnxtool/tensorvalue"
)

// workerVariable holds the two pipes of a worker. They are not its standard
// streams, because providers print to those.
const workerVariable = "ONNXTOOL_ORT_WORKER"

// Names in and of the folder that a worker runs in.
const (
	folderPrefix  = "onnxtool-ort-"
	logFile       = "log"
	optimizedFile = "optimized.onnx"
)

type verb int

const (
	verbOpen verb = iota
	verbInfo
	verbLoad
	verbRun
	verbRelease
)

type request struct {
	Verb      verb
	Libraries Libraries // open
	Model     Model     // load
	Options   Options   // load
	Session   int       // run, release
	Inputs    map[string]wireValue
	Outputs   []string
}

// A fault says whose fault a failed request is.
type fault int

const (
	faultNone fault = iota
	faultModel
	faultProvider
	faultLibrary
)

type reply struct {
	Fault   fault
	Message string

	Version         string
	Info            Info
	Session         int
	Assignment      []Group
	Inputs, Outputs []string
	Values          []wireValue
}

func (r reply) err() error {
	switch r.Fault {
	case faultModel:
		return &Error{Message: WithoutSource(r.Message)}
	case faultProvider:
		return fmt.Errorf("%w: %s", ErrUnavailable, r.Message)
	case faultLibrary:
		return fmt.Errorf("%w: %s", ErrNotFound, r.Message)
	}
	return nil
}

// A wireValue is a Value with nothing hidden from the encoder.
type wireValue struct {
	Kind    Kind
	Type    tensorvalue.Type
	Shape   []int64
	Data    []byte
	Strings []string
	Items   []wireValue
}
