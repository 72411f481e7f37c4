package diff

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/jsonfile/document"
)

// A Culprit is a value that both models have, and its part in the error of the second model's outputs.
// Package live measures it, and package report draws it.
type Culprit struct {
	A, B *graph.Value // in each model; B is the value after any rounding
	// Share, from 0 to 1, is how much of the outputs' squared error is caused by the error that arises here: in
	// the node that makes A, its weights and its rounding, and in nodes before it whose values were not compared.
	Share float64
	// Confirmed is set if the share was measured, by giving the first model that error alone. Otherwise it is an estimate.
	Confirmed bool
	// RelativeError is the norm of the value's error over the norm of A. AddedError is the same without what the value inherits.
	RelativeError, AddedError float64
	// Largest is the greatest finite magnitude in the first model.
	Largest float64
}

// Name returns the value's name in the first model.
func (c Culprit) Name() string { return c.A.Name() }

// SQNR returns RelativeError in decibels, which are infinite if there is no error.
func (c Culprit) SQNR() float64 { return -20 * math.Log10(c.RelativeError) }

// MarshalJSON gives an entry of "culprits" in `onnxtool diff --run`. A model's input has an empty node and operator.
func (c Culprit) MarshalJSON() ([]byte, error) { return document.Marshal(c.document()) }

type culpritJSON struct {
	Name          string           `json:"name"`
	Node          string           `json:"node"`
	OpType        string           `json:"op_type"`
	Share         float64          `json:"share"`
	Confirmed     bool             `json:"confirmed"`
	RelativeError document.Measure `json:"relative_error"`
	AddedError    document.Measure `json:"added_error"`
	Largest       float64          `json:"largest"`
}

func (c Culprit) document() culpritJSON {
	j := culpritJSON{
		Name: c.Name(), Share: c.Share, Confirmed: c.Confirmed, Largest: c.Largest,
		RelativeError: document.Measure(c.RelativeError), AddedError: document.Measure(c.AddedError),
	}
	if n := c.A.Producer(); n != nil {
		j.Node, j.OpType = n.Path(), n.Op()
	}
	return j
}
