package culprit

import (
	"context"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// A stage is a part of a model that runs by itself.
type stage struct {
	nodes map[*graph.Node]bool
	takes []*graph.Value // from earlier stages
	gives []*graph.Value // what is asked of it, and what later stages take
	last  []*graph.Value // what no later stage takes
}

// A side is one model on its way through its stages.
type side struct {
	model      *graph.Model
	inputs     Values
	onProvider bool
	// varies holds the values that depend on the elements of the inputs, on chance, or on a product that the CPU computes in each run.
	varies map[*graph.Value]bool
	stages []stage
	held   Values // by earlier stages for later ones
}

func newSide(m *graph.Model, inputs Values, onProvider bool) (*side, []*graph.Node, error) {
	nodes, err := m.Graph().Sorted()
	s := &side{model: m, onProvider: onProvider, inputs: inputs, varies: map[*graph.Value]bool{}, held: Values{}}
	for name := range inputs {
		if v := m.Graph().Value(name); v != nil {
			s.varies[v] = true
		}
	}
	for _, n := range nodes {
		if ops.IsRandom(n) || !onProvider && ops.IsWeighted(n) || !readsOnlyShape(n) && slices.ContainsFunc(query.Reads(n), func(v *graph.Value) bool { return s.varies[v] }) {
			for _, v := range n.Outputs() {
				s.varies[v] = v != nil
			}
		}
	}
	return s, nodes, err
}

func readsOnlyShape(n *graph.Node) bool { return n.Is("Shape", "Size") }

// plan gives each node to the first stage that needs it. What follows from weights and shapes is computed again
// wherever it is read, so that it stays constant. So is a DequantizeLinear on a provider, which takes it with its reader.
func (s *side) plan(wanted [][]*graph.Value) {
	s.stages = make([]stage, len(wanted))
	madeIn, lastIn := map[*graph.Value]int{}, map[*graph.Value]int{}
	made := func(v *graph.Value) bool { _, ok := madeIn[v]; return ok }
	give := func(i int, v *graph.Value) {
		if !slices.Contains(s.stages[i].gives, v) {
			s.stages[i].gives = append(s.stages[i].gives, v)
		}
	}
	for i, values := range wanted {
		reached, nodes := query.Ancestry(values, made)
		s.stages[i].nodes = nodes
		for _, v := range slices.SortedFunc(maps.Keys(reached), byID) {
			if made(v) {
				s.stages[i].takes, lastIn[v] = append(s.stages[i].takes, v), i
				give(madeIn[v], v)
			}
		}
		for _, v := range values {
			if !made(v) && v.Producer() != nil {
				lastIn[v] = i
				give(i, v)
			}
		}
		for n := range nodes {
			for _, v := range n.Outputs() {
				if s.varies[v] && (!s.onProvider || !ops.IsDequantize(n)) {
					madeIn[v] = i
				}
			}
		}
	}
	for v, i := range lastIn {
		s.stages[i].last = append(s.stages[i].last, v)
	}
}

func byID(a, b *graph.Value) int { return a.ID() - b.ID() }

// part returns a stage as a model without outputs, whose values have the names of the whole.
func (s *side) part(st stage) *graph.Model {
	m := s.model.Clone()
	g, named := m.Graph(), query.ValuesByName(m)
	for i := len(g.Outputs()) - 1; i >= 0; i-- {
		g.RemoveOutput(i)
	}
	for n := range s.model.Graph().Nodes() {
		if !st.nodes[n] {
			m.NodeByID(n.ID()).Remove()
		}
	}
	for _, v := range st.takes {
		if !st.nodes[v.Producer()] {
			named[v.Name()].MakeInput(typeOf(s.held[v.Name()]))
		}
	}
	given := query.Names(st.gives)
	idle := func(v *graph.Value) bool { return !v.IsUsed() && !slices.Contains(given, v.Name()) }
	for _, v := range slices.Clone(g.Inputs()) {
		if idle(v) {
			g.RemoveInput(v)
		}
	}
	for _, v := range slices.Collect(g.Initializers()) {
		if idle(v) {
			g.RemoveInitializer(v)
		}
	}
	return m
}

func typeOf(v ort.Value) graph.Type {
	if v.Tensor != nil {
		return tensors.TypeOf(v.Tensor)
	} else if v.Kind == ort.Sequence && len(v.Items) > 0 {
		return graph.Type{Kind: graph.SequenceKind, Item: &graph.Type{Kind: graph.TensorKind, Elem: typeOf(v.Items[0]).Elem}}
	}
	return graph.Type{}
}

// value returns an input, or a result that is still held.
func (s *side) value(v *graph.Value) ort.Value {
	if held, ok := s.held[v.Name()]; ok {
		return held
	}
	return s.inputs[v.Name()]
}

// feed picks what a part takes, from the first source that has it.
func feed(part *graph.Model, sources ...Values) Values {
	inputs := Values{}
	for _, v := range part.Graph().Inputs() {
		for _, source := range slices.Backward(sources) {
			if value, ok := source[v.Name()]; ok {
				inputs[v.Name()] = value
			}
		}
	}
	return inputs
}

// advance runs a stage of one model, and holds its results.
func (s *survey) advance(ctx context.Context, side *side, number int) error {
	st := side.stages[number]
	if len(st.gives) == 0 {
		return nil
	}
	part := side.part(st)
	session, err := s.Load(ctx, part, st.gives, side == s.second)
	if err != nil {
		return err
	}
	defer session.Close()
	results, err := session.Run(ctx, feed(part, side.held, side.inputs))
	maps.Copy(side.held, results)
	return err
}

func (s *side) release(number int) {
	for _, v := range s.stages[number].last {
		delete(s.held, v.Name())
	}
}
