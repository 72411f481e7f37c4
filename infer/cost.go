package infer

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

// An Amount is a number, an expression in dim names, or (the zero Amount) unknown.
type Amount struct {
	expr sym.Expr
}

// Int returns the amount if it is a number.
func (a Amount) Int() (int64, bool) { return a.expr.Int() }

// At returns the amount for the given sizes of dims. It reports false if that is not a number.
func (a Amount) At(dims map[string]int64) (int64, bool) { return a.expr.Eval(dims) }

// String returns the number, the expression, or "?".
func (a Amount) String() string { return shape.DimOf(a.expr).String() }

// MarshalJSON gives the number, the expression, or null.
func (a Amount) MarshalJSON() ([]byte, error) { return shape.DimOf(a.expr).MarshalJSON() }

// A Cost is what a node or a model takes to run once.
type Cost struct {
	// Parameters counts the elements of stored weights. Tensors of type int64,
	// bool or string, and scalar Constant nodes, are not weights.
	Parameters Amount `json:"parameters"`
	// MACs counts the multiply-accumulates of convolutions, matrix products, attention and recurrent layers.
	MACs Amount `json:"macs"`
	// Bytes counts what is read and written, weights included.
	Bytes Amount `json:"bytes"`
}

func export(c cost.Cost) Cost { return Cost{Amount{c.Parameters}, Amount{c.MACs}, Amount{c.Bytes}} }

// Cost returns that of one node. A call includes the function's body; an If or
// a Loop leaves out the nodes of its subgraphs.
func (f *Facts) Cost(n *graph.Node) Cost { return export(cost.Of(n, f.table)) }

// TotalCost returns that of the model. A shared weight counts once, an If as
// its dearer branch, and a loop's body once for each iteration.
func (f *Facts) TotalCost() Cost { return export(cost.Total(f.table)) }

// PeakMemory returns the most bytes that inputs, outputs and activations take
// at once, if nodes run in order and each value is freed after its last use.
// If the moment of the peak depends on dims that are not fixed, it is an upper bound.
func (f *Facts) PeakMemory() Amount { return Amount{cost.PeakMemory(f.table)} }
