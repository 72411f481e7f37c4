// Package shrink cuts a model down to the few nodes that still show a fault.
// It knows graphs, and leaves it to a Judge to run them and to say what the fault is.
package shrink

import (
	"context"
	"maps"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// Tensors are values by name.
type Tensors = map[string]*tensorvalue.Value

// A Case is a model with inputs for it.
type Case struct {
	Model  *graph.Model
	Inputs Tensors
}

// Nodes counts those of the model's subgraphs and functions too.
func (c *Case) Nodes() (count int) {
	for g := range c.Model.Graphs() {
		count += g.NumNodes()
	}
	return count
}

// A Judge runs cases. Any error of its ends the search.
type Judge interface {
	// Values computes the named values rightly, and leaves out those that it cannot.
	Values(ctx context.Context, c *Case, names []string) (Tensors, error)
	// Shows reports whether a case has the fault; it then becomes the best so far. If whole is
	// not nil, the case is a part of that, and its values have the same names and contents.
	Shows(ctx context.Context, c, whole *Case) (bool, error)
	// Suspects returns nodes of the main graph that may be at fault, the likeliest first.
	Suspects(m *graph.Model) []*graph.Node
}

// A Result is the smallest case that was found. It shares the files of the model that it came from.
type Result struct {
	*Case
	// MadeUp holds the model's tensors that are random numbers in place of its own.
	MadeUp map[*graph.Tensor]bool
	// MadeUpInputs is set if the inputs owe nothing to the first case.
	MadeUpInputs bool
}

// Options adjust Run.
type Options struct {
	// KeepData spares the attempt to show the fault with made-up weights and inputs.
	KeepData bool
	// KeepWiring allows only cuts, for a fault that says too little to be told from that of another graph.
	KeepWiring bool
}

type search struct {
	judge Judge
	best  Result
}

// Run shrinks a case that has the fault, and does not change it. If the judge ends
// the search, its error comes with the best result so far. The result has no metadata.
func Run(ctx context.Context, c *Case, judge Judge, o Options) (Result, error) {
	source, err := newCutter(c, judge)
	if err != nil {
		return Result{}, err
	}
	s := &search{judge: judge}
	if s.best.Case, err = source.uncut(); err != nil {
		return Result{}, err
	}
	for source != nil && err == nil {
		if err = s.cutDown(ctx, source); err == nil {
			source, err = s.unwrap(ctx)
		}
	}
	if err == nil && !o.KeepWiring {
		err = s.rewire(ctx)
	}
	if err == nil && !o.KeepData {
		err = s.disguise(ctx)
	}
	return s.best, err
}

// try makes a case the best one if it has the fault. A nil case has none.
func (s *search) try(ctx context.Context, c, whole *Case) (bool, error) {
	if c == nil {
		return false, ctx.Err()
	}
	shows, err := s.judge.Shows(ctx, c, whole)
	if shows {
		s.best.Case = c
	}
	return shows, err
}

// edited returns a copy of the case after a change, without what is then unused; or nil if that fails.
func (c *Case) edited(change func(*graph.Model) error) *Case {
	m := c.Model.Clone()
	if change(m) != nil {
		return nil
	}
	pruned, err := transform.Extract(m, transform.ExtractOptions{})
	if err != nil {
		return nil
	}
	return &Case{pruned, c.InputsFor(pruned)}
}

// InputsFor returns those of the case's inputs that another model has too.
func (c *Case) InputsFor(m *graph.Model) Tensors {
	inputs, values := maps.Clone(c.Inputs), query.ValuesByName(m)
	maps.DeleteFunc(inputs, func(name string, _ *tensorvalue.Value) bool { return !values[name].IsInput() })
	return inputs
}
