// Package sample makes up inputs that a model is likely to accept: indices in
// range, masks of zeros and ones, and plausible sizes for dynamic dimensions.
//
// A model does not state all that it expects of its inputs, so the package
// offers alternatives, and the caller keeps those that run.
package sample

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Options fix what would otherwise be made up.
type Options struct {
	Dims   map[string]int64
	Shapes map[string][]int64
	Given  map[string]*tensorvalue.Value // by input name
	Seed   uint64
}

// A Sampler makes inputs for one model.
type Sampler struct {
	model    *graph.Model
	options  Options
	required []input  // those that have no default and are not given
	switches []string // required inputs that are a single bool
	symbols  []symbol
	pinned   map[string]int64    // dims that the options decide
	inferred func() *facts.Table // nil if inference fails; few models need it
}

type input struct {
	value *graph.Value
	typ   graph.Type // each dim is a number, or an expression in the symbols
}

// A Style is a way to draw numbers.
type Style int

// The styles, from the most searching to the one most likely to be accepted.
const (
	Signed   Style = iota // floats of both signs
	Positive              // floats between 0.1 and 1
	Timid                 // as Positive, and integers as small as may be
)

// A Trial decides one set of inputs.
type Trial struct {
	Sizes    Sizes
	Style    Style
	Switches map[string]bool
	Override []string // inputs with a default, to be given another value
}

// New studies a model's inputs.
func New(m *graph.Model, o Options) (*Sampler, error) {
	s := &Sampler{model: m, options: o, pinned: map[string]int64{}}
	for _, name := range slices.Sorted(maps.Keys(o.Given)) {
		if !m.Graph().Value(name).IsInput() {
			return nil, fmt.Errorf("a value is given for %q, which is not an input of the model", name)
		}
	}
	s.inferred = sync.OnceValue(func() *facts.Table {
		table, _ := facts.Infer(m, facts.Options{})
		return table
	})
	maps.Copy(s.pinned, o.Dims)
	for _, v := range m.Graph().Inputs() {
		t := v.Type()
		shape, fixed := o.Shapes[v.Name()]
		given := o.Given[v.Name()]
		if given != nil {
			shape, fixed = given.Shape(), true
		}
		if fixed {
			s.pin(t.Shape, shape)
			t.Ranked, t.Shape = true, graph.Dims(shape...)
		}
		if given == nil && !query.HasInitializer(v) {
			s.required = append(s.required, input{v, t})
		}
	}
	for i, in := range s.required {
		s.required[i].typ = s.nameDims(in.value.Name(), in.typ)
		if shape, ok := in.typ.Static(); ok && in.typ.Elem == tensorvalue.Bool && ops.AllAre(shape, 1) {
			s.switches = append(s.switches, in.value.Name())
		}
	}
	return s, nil
}

// Complete reports whether nothing is left to make up.
func (s *Sampler) Complete() bool { return len(s.required) == 0 }

// Idle reports whether the model reads none of the inputs that are left to make up.
func (s *Sampler) Idle() bool {
	return !slices.ContainsFunc(s.required, func(in input) bool { return isRead(in.value) })
}

func isRead(v *graph.Value) bool { return len(v.Uses()) > 0 || v.IsOutput() }

// Switches returns settings of the inputs that are a single bool: all of them
// up to three inputs, and beyond that eight in which each takes both values.
func (s *Sampler) Switches() []map[string]bool {
	const counted = 3
	settings := make([]map[string]bool, 1<<min(len(s.switches), counted))
	for i := range settings {
		settings[i] = map[string]bool{}
		for j, name := range s.switches {
			settings[i][name] = i>>(j%counted)&1 == 1
		}
	}
	return settings
}

// Inputs draws the inputs of a trial. The same trial gives the same inputs.
func (s *Sampler) Inputs(t Trial) (map[string]ort.Value, error) {
	inputs := ort.Tensors(s.options.Given)
	shapeOf := s.shapes(t.Sizes)
	for _, in := range s.required {
		name := in.value.Name()
		d := drawer{rng: s.rng(name), trial: t, name: name, need: needOf(in.value, shapeOf)}
		v, err := d.value(in.typ)
		if err != nil {
			return nil, fmt.Errorf("cannot make up input %q: %w", name, err)
		}
		inputs[name] = v
	}
	for _, name := range t.Override {
		v, err := perturbed(s.model.Graph().Value(name).Initializer(), s.rng(name))
		if err != nil {
			return nil, fmt.Errorf("read the default of input %q: %w", name, err)
		}
		inputs[name] = ort.Value{Kind: ort.Tensor, Tensor: v}
	}
	return inputs, nil
}

// Fill returns the given inputs, and the first choice for each other tensor that the model needs.
func Fill(m *graph.Model, o Options) (map[string]*tensorvalue.Value, error) {
	s, err := New(m, o)
	if err != nil {
		return nil, err
	}
	inputs, err := s.Inputs(Trial{Sizes: s.Sizings()[0][0], Switches: s.Switches()[0]})
	filled := make(map[string]*tensorvalue.Value, len(inputs))
	for name, v := range inputs {
		if v.Tensor != nil {
			filled[name] = v.Tensor
		}
	}
	return filled, err
}

// Unread returns zeros for each input that a model needs and no node reads. Free dims are as in dims, or else 1.
func Unread(m *graph.Model, dims map[string]int64) map[string]*tensorvalue.Value {
	zeros := map[string]*tensorvalue.Value{}
	for _, v := range query.RequiredInputs(m) {
		if isRead(v) || v.Type().Kind != graph.TensorKind {
			continue
		}
		shape := make([]int64, len(v.Type().Shape))
		for axis, d := range v.Type().Shape {
			size, fixed := d.Size()
			if !fixed {
				size, fixed = dims[query.DimName(d)]
			}
			if shape[axis] = 1; fixed {
				shape[axis] = size
			}
		}
		if value, err := tensorvalue.Zeros(v.Type().Elem, shape); err == nil {
			zeros[v.Name()] = value
		}
	}
	return zeros
}

// rng gives each input a stream of its own, so that their order does not matter.
func (s *Sampler) rng(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(s.options.Seed, hash.Sum64()))
}
