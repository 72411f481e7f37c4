// Package equalize evens out the channels of activations, without changing what a float model computes.
//
// An activation has one grid, so a few wide channels leave the others few steps; and a column of weights has one
// scale, whatever its rows multiply. Dividing each channel by a factor, and multiplying the weights that read it by
// the same, moves error between the two. The factors are those with the least estimated error. They go into weights
// and norms where they can (cross-layer equalization, SmoothQuant), and otherwise, at 8 bits, into a Mul of their own.
package equalize

import (
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/quantize/internal/weights"
)

// Widths are the bits that most products will have.
type Widths struct{ Weights, Activations int }

// Run equalizes the main graph. Inner values keep their names, though not their sizes.
// Twins are other graphs of the same model. They get the same factors, so that all keep one set of weights.
func Run(ctx context.Context, e *edit.Editor, d weights.Data, widths Widths, twins ...*edit.Editor) error {
	editors := append([]*edit.Editor{e}, twins...)
	all, err := findCommon(editors, widths.Activations == 8)
	if err != nil {
		return err
	}
	strands := all[0]
	seen, err := measure(ctx, e.Model, d, strands, widths)
	if err != nil {
		return err
	}
	// All factors are chosen before any is applied, as the measurements are of the model as it is.
	factors := make([][]float32, len(strands))
	for i, s := range strands {
		if factors[i], err = choose(s, seen, widths); err != nil {
			return err
		}
	}
	for k, e := range editors {
		for i, s := range all[k] {
			if factors[i] != nil {
				s.apply(e, factors[i])
			}
		}
		e.Settle()
		if err := e.Model.Graph().Sort(); err != nil {
			return err
		}
	}
	return nil
}

// find returns strands that share no value. Without addNodes, they are only those that cost nothing at run time.
func find(e *edit.Editor, addNodes bool) (strands []*strand) {
	f := newFinder(e, addNodes)
	products := slices.DeleteFunc(slices.Collect(e.Model.Graph().Nodes()), func(n *graph.Node) bool { return f.inputAxis(n) < 0 })
	keep := func(s *strand) {
		if s != nil {
			f.claim(s)
			strands = append(strands, s)
		}
	}
	for _, n := range products {
		keep(f.closed(n.Input(0), f.inputAxis(n)))
	}
	if addNodes {
		for _, n := range products {
			keep(f.afterProduct(n))
		}
		for _, n := range products {
			keep(f.beforeProduct(n))
		}
	}
	return strands
}
