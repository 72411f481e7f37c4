// Package infer finds the type and shape of every value in a model, and what
// the model costs to run.
//
// Dims are numbers or expressions in the names of the inputs' dims, such as
// "past + sequence". A dim that depends on data has a fresh name. What cannot
// be known is left unknown; an unknown operator affects only the values that
// depend on it. Large weights are never read, and the model is never changed.
package infer

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Options fixes the sizes of a model's inputs. The zero value leaves them as declared.
type Options struct {
	// Dims gives named dims a size.
	Dims map[string]int64
	// Shapes gives inputs, by name, a shape. Their named dims get that size in other inputs too.
	Shapes map[string][]int64
}

// Facts is what is known of a model. It is valid until the model changes, and
// is for one goroutine at a time.
type Facts struct {
	table *facts.Table
}

// Run infers a whole model. A model with faults gives Conflicts and unknown
// shapes; the error is for options that do not fit the model.
func Run(m *graph.Model, o Options) (*Facts, error) {
	table, err := facts.Infer(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes})
	if err != nil {
		return nil, err
	}
	return &Facts{table}, nil
}

// Type returns the type and shape of a value. A symbolic dim has its expression
// as its name. For a value inside a function, it is what holds in every call;
// transform.InlineFunctions gives each call values of its own.
func (f *Facts) Type(v *graph.Value) graph.Type { return f.table.TypeOf(v) }

// Constant returns a copy of the tensor that a value holds in every run, or
// nil. Besides stored constants, that covers small tensors that are computed
// from constants and fixed dims.
func (f *Facts) Constant(v *graph.Value) *tensorvalue.Value {
	if value := f.table.Constant(v); value != nil {
		return value.Clone()
	}
	return nil
}

// An Origin is the root cause of a shape that is not static.
type Origin struct {
	// Value is an input that is not fixed, or the output of the node at which the shape was lost.
	Value *graph.Value
	// Message says what is the matter with it.
	Message string
}

// Origin traces a value's shape to the root of what is not static in it. It
// reports false if the shape is static.
func (f *Facts) Origin(v *graph.Value) (Origin, bool) {
	o := f.table.Origin(v)
	if o.Kind == facts.None {
		return Origin{}, false
	}
	return Origin{o.Value, o.String()}, true
}

// A Conflict is a node that cannot run on its inputs, or whose output is declared otherwise.
type Conflict struct {
	Node    *graph.Node
	Message string
}

// Conflicts returns all that inference found. Package check finds more.
func (f *Facts) Conflicts() []Conflict {
	var conflicts []Conflict
	for _, p := range f.table.Problems() {
		conflicts = append(conflicts, Conflict{p.Node, p.Message})
	}
	return conflicts
}
