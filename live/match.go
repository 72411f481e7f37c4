package live

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/sample"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// counterparts finds for each of b's inputs or outputs the value of a that it
// stands for, or nil: the one of that name, else the one in that place if b
// has no use for its name.
func (c *comparer) counterparts(ofA, ofB []*graph.Value) []pair {
	inA := query.ValuesByName(c.a)
	namesInB := map[string]bool{}
	for _, v := range ofB {
		namesInB[v.Name()] = true
	}
	pairs := make([]pair, len(ofB))
	for i, v := range ofB {
		pairs[i] = pair{inA[v.Name()], v}
		placed := len(ofA) == len(ofB) && !namesInB[ofA[i].Name()]
		// Only a part may end or begin at an inner value of the whole.
		if placed && (pairs[i].a == nil || !c.options.Part) {
			pairs[i].a = ofA[i]
		}
	}
	return pairs
}

func (c *comparer) matchOutputs() {
	matched := map[*graph.Value]bool{}
	for _, p := range c.counterparts(c.a.Graph().Outputs(), c.b.Graph().Outputs()) {
		if p.a == nil {
			c.unmatched = append(c.unmatched, Difference{B: p.b, Mismatch: "only the second model has it"})
			continue
		}
		matched[p.a] = true
		c.outputs = append(c.outputs, p)
	}
	for _, v := range c.a.Graph().Outputs() {
		if !matched[v] && !c.options.Part {
			c.unmatched = append(c.unmatched, Difference{A: v, Mismatch: "only the first model has it"})
		}
	}
}

// chooseOutputs narrows the outputs to those of CompareOptions.Outputs.
func (c *comparer) chooseOutputs() error {
	if len(c.options.Outputs) == 0 {
		return nil
	}
	outputs, unmatched := c.outputs, c.unmatched
	chosen := map[string]bool{}
	for _, pattern := range c.options.Outputs {
		names := namesLike(pattern, query.Names(c.a.Graph().Outputs()))
		if inner := c.a.Graph().Value(pattern); len(names) == 0 && inner == nil {
			return fmt.Errorf("in the first model: %s", suggest.Unknown("output", pattern, query.Names(c.a.Graph().Outputs())))
		} else if len(names) == 0 && !chosen[pattern] {
			other := c.b.Graph().Value(pattern)
			if c.options.Counterpart != nil {
				other = cmp.Or(c.options.Counterpart(inner), other)
			}
			if other == nil {
				return fmt.Errorf("the second model has no value that stands for %q", pattern)
			}
			names, outputs = []string{pattern}, append(outputs, pair{inner, other})
		}
		for _, name := range names {
			chosen[name] = true
		}
	}
	c.outputs = slices.DeleteFunc(outputs, func(p pair) bool { return !chosen[p.a.Name()] })
	c.unmatched = slices.DeleteFunc(unmatched, func(d Difference) bool { return d.A == nil || !chosen[d.A.Name()] })
	return nil
}

// namesLike returns the names that a pattern fits, in which "*" stands for any text.
func namesLike(pattern string, names []string) []string {
	like, err := regexp.Compile("^(?s:" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + ")$")
	return slices.DeleteFunc(names, func(name string) bool { return name != pattern && (err != nil || !like.MatchString(name)) })
}

func (c *comparer) matchInputs() error {
	c.inputs = c.counterparts(query.RequiredInputs(c.a), query.RequiredInputs(c.b))
	for _, p := range c.inputs {
		if p.a == nil {
			return fmt.Errorf("the models cannot be given the same inputs: only the second has %q", p.b.Name())
		}
	}
	inA := query.ValuesByName(c.a)
	for _, v := range c.b.Graph().Inputs() {
		if other := inA[v.Name()]; query.HasInitializer(v) && v.Constant() == nil && other.IsInput() && other.Constant() == nil {
			c.inputs = append(c.inputs, pair{other, v})
		}
	}
	return nil
}

// sampleOptions holds the first model to the dimensions that the second has fixed.
func (c *comparer) sampleOptions(given Tensors) sample.Options {
	o := sample.Options{Dims: map[string]int64{}, Shapes: c.options.Shapes, Given: given, Seed: c.options.Seed}
	for _, p := range c.inputs {
		was, now := p.a.Type().Shape, p.b.Type().Shape
		for axis := range now {
			if size, fixed := now[axis].Size(); fixed && p.a.IsInput() && len(was) == len(now) {
				if _, already := was[axis].Size(); !already {
					o.Dims[sample.DimName(p.a.Name(), was[axis], axis)] = size
				}
			}
		}
		if shape, static := p.b.Type().Static(); static && p.a.IsInput() && !p.a.Type().Ranked && o.Shapes[p.a.Name()] == nil {
			o.Shapes = maps.Collect(maps.All(o.Shapes))
			o.Shapes[p.a.Name()] = shape
		}
	}
	maps.Copy(o.Dims, c.options.Dims)
	return o
}

// checkSizes refuses a given input whose size the first model leaves free, and the second has fixed at another.
func (c *comparer) checkSizes(given Tensors) error {
	for _, p := range c.inputs {
		v, was, now := given[p.a.Name()], p.a.Type(), p.b.Type()
		if v == nil || len(now.Shape) != v.Rank() || query.ShapesConflict(was, now) || query.ShapesConflict(was, tensors.TypeOf(v)) {
			continue
		}
		if shape := c.options.Shapes[p.a.Name()]; len(c.providers) > 0 && shape != nil {
			now.Shape = graph.Dims(shape...)
		} else if len(c.providers) > 0 {
			now.Shape = slices.Clone(now.Shape)
			for axis, d := range now.Shape {
				if size, fixed := c.options.Dims[query.DimName(d)]; fixed {
					now.Shape[axis] = graph.Dims(size)[0]
				}
			}
		}
		if query.ShapesConflict(now, tensors.TypeOf(v)) {
			return fmt.Errorf("input %q: %w", p.a.Name(), sample.Suits(v.Type(), v.Shape(), now))
		}
	}
	return nil
}

// innerInputs lists the inputs of b that a has to compute.
func (c *comparer) innerInputs() []*graph.Value {
	var values []*graph.Value
	for _, p := range c.inputs {
		if !p.a.IsInput() || query.HasInitializer(p.a) && !query.HasInitializer(p.b) {
			values = append(values, p.a)
		}
	}
	return values
}

// inputsOfB translates a trial to b's names and element types.
func (c *comparer) inputsOfB(t trial) (map[string]ort.Value, error) {
	inputs := map[string]ort.Value{}
	for _, p := range c.inputs {
		v, ok := t.inputs[p.a.Name()]
		if !ok && query.HasInitializer(p.b) {
			continue
		} else if !ok {
			v = t.values[p.a.Name()]
		}
		if elem := p.b.Type().Elem; v.Kind == ort.Tensor && elem != tensorvalue.Undefined && elem != v.Tensor.Type() {
			var err error
			if v.Tensor, err = v.Tensor.Convert(elem); err != nil {
				return nil, fmt.Errorf("input %q: %w", p.b.Name(), err)
			}
		}
		inputs[p.b.Name()] = v
	}
	return inputs, nil
}

// dropRepeatedNames removes a fault that has no bearing on a model's results.
func dropRepeatedNames(m *graph.Model) {
	for g := range m.Graphs() {
		seen := map[string]bool{}
		for n := range g.Nodes() {
			if seen[n.Name()] {
				n.SetName("")
			}
			seen[n.Name()] = true
		}
	}
}
