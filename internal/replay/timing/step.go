// Package timing predicts how long an NPU's compiler expects a model to take. It turns a replay into steps, each with
// amounts of work, prices them by a profile's table, and fits such a table to the compiler's own estimates.
package timing

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
)

// A quantity is a measure of work that has a price in cycles.
type quantity int

const (
	calls      quantity = iota
	pieces              // into which the result is cut, to share it among threads
	elements            // of the result
	rows                // its elements without the last axis
	vectors             // that it fills, row by row
	tiles               // that it fills, in blocks of height, width and depth
	serial              // the vectors of the thread that has most
	inElements          // the same five, of the input
	inRows
	inVectors
	inTiles
	inSerial
	others     // vectors of the second operand, or of the weights
	windows    // tiles of the result, times the size of the window
	taps       // elements of the result, times the size of the window
	repeats    // matrices, groups or time steps, which are done one by one
	macs       // multiply-accumulates
	tileMACs   // the same, with every size rounded up to whole tiles
	denseMACs  // the same again, as if there were no groups and no strides
	moved      // bytes to or from the system's memory
	quantities // how many there are
)

// quantityNames are those of a profile.
var quantityNames = [quantities]string{
	"calls", "pieces", "elements", "rows", "vectors", "tiles", "serial", "in_elements", "in_rows", "in_vectors", "in_tiles", "in_serial",
	"others", "windows", "taps", "repeats", "macs", "tile_macs", "dense_macs", "bytes",
}

// The kinds of step that are no operator.
const (
	Start   = "start"   // of a partition
	Input   = "input"   // a value enters a partition
	Output  = "output"  // or leaves it
	Spill   = "spill"   // a value leaves the chip's memory for lack of room, and comes back
	weights = "weights" // constants are fetched
	tile    = "tile"    // a value is rearranged from rows into tiles
	untile  = "untile"  // or back
)

// A class is all that decides the prices of a step.
type class struct {
	Kind    string // empty if the operator has no price
	op      string // may be empty
	numbers string // "float", "8", "16", "int" or "bool"
	traits  string // words, each after a space
}

// A Step is a piece of work on the chip.
type Step struct {
	class
	Node    *graph.Node // of the final graph: the one that does the work, or causes it
	amounts [quantities]float64
}

// IsOperator reports whether the step is the work of its node itself.
func (s *Step) IsOperator() bool {
	return !slices.Contains([]string{Start, Input, Output, Spill, weights, tile, untile}, s.Kind)
}

// mark adds a trait if it holds.
func (s *Step) mark(trait string, holds bool) {
	if holds {
		s.traits += " " + trait
	}
}

// writes counts the work that follows the size of the result.
func (s *Step) writes(t tensor) {
	s.amounts[calls], s.amounts[pieces] = 1, t.pieces()
	s.amounts[elements], s.amounts[rows], s.amounts[vectors], s.amounts[tiles], s.amounts[serial] = t.elements(), t.rows(), t.vectors(), t.tiles(), t.serial()
}

// reads counts the work that follows the size of an input.
func (s *Step) reads(t tensor) {
	s.amounts[inElements] += t.elements()
	s.amounts[inRows] += t.rows()
	s.amounts[inVectors] += t.vectors()
	s.amounts[inTiles] += t.tiles()
	s.amounts[inSerial] += t.serial()
}
