package fixedcache

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A builder edits a clone of the plan's model. The keys of a call are all the slots of the cache, and then the new tokens.
type builder struct {
	*Plan
	edit.Builder
	step
	graph            *graph.Graph
	position, length *graph.Value
	lookups          map[lookup]*graph.Value
	shared           map[string]*graph.Value
}

// Build returns the model that takes so many tokens in a call. It shares the weights of the plan's.
func (p *Plan) Build(tokens int64) (*graph.Model, error) {
	m := p.model.Clone()
	g := m.Graph()
	for _, name := range []string{TokensName, PositionName, LengthName, LogitsName} {
		if v := g.Value(name); v != nil && name != p.Tokens && name != p.Logits {
			v.Rename(m.FreshName(name))
		}
	}
	counter := graph.TensorType(tensorvalue.Int32, graph.Fixed(1))
	b := &builder{Plan: p, step: step{p.context, tokens}, graph: g, lookups: map[lookup]*graph.Value{}, shared: map[string]*graph.Value{}}
	b.position, b.length = g.AddInput(PositionName, counter), g.AddInput(LengthName, counter)
	e, err := edit.New(m, facts.Options{Proven: true})
	if err != nil {
		return nil, err
	}
	b.Builder = e.In(g)
	for _, n := range p.nodes {
		if p.classOf(n) != content {
			continue
		}
		if err := b.rewrite(n, m.NodeByID(n.ID())); err != nil {
			return nil, fmt.Errorf("%s %w", describe(n), err)
		}
	}
	b.setOutputs()
	if err := g.Sort(); err != nil {
		return nil, err
	}
	e.PruneAll()
	b.setInputs()
	return m, simplify(m, productRules...)
}

// rewrite edits the twin of a node of the plan.
func (b *builder) rewrite(n, twin *graph.Node) error {
	at := b.step
	if b.tail[n] {
		at.tokens = 1
	}
	for i, v := range n.Inputs() {
		switch {
		case v == nil:
		case isShapeOperand(n, i):
			twin.SetInput(i, b.Ints(b.layout(n.Output(0)).at(at)...))
		case b.class(v) == positional:
			found, err := b.lookUp(n, v)
			if err != nil {
				return err
			}
			twin.SetInput(i, found)
		case v == b.last && b.tail[n]:
			twin.SetInput(i, b.lastToken(twin.Input(i)))
		case isScalar(v, func(x float64) bool { return x < hidden }) && isMasking(n):
			twin.SetInput(i, b.Const(boundedScores(stored{}.Constant(v))))
		}
	}
	if b.masked[n] {
		b.mask(twin, b.layout(n.Input(0)))
	}
	if sink := b.sinks[n]; sink != nil {
		dims := b.layout(n.Input(0)).at(at)
		last := len(dims) - 1
		twin.Output(0).ReplaceUses(softmaxWithSink(b.Builder, twin.Input(0), b.Tensor(sink), b.Ints(dims[:last]...), last))
	}
	return nil
}

// mask selects and does not add, since the scores of unused slots may be anything.
func (b *builder) mask(softmax *graph.Node, l *layout) {
	dims := slices.Repeat([]int64{1}, len(l.dims))
	dims[l.keyAxis] = b.context + b.tokens
	scores, weights := softmax.Input(0), softmax.Output(0)
	softmax.SetInput(0, b.Op("Where", b.spread(b.visible(), dims, l.tokenAxis), scores, b.Number(scores, hidden)))
	// PyTorch guards against a token that sees no key. Each sees itself.
	for _, use := range slices.Clone(weights.Uses()) {
		if guard := use.Node; guard.Is("Where") && use.Index == 2 {
			if test := edit.Producer(guard.Input(0), "IsNaN"); test != nil && test.Input(0) == weights {
				guard.SetInput(0, b.Const(tensorvalue.Scalar(false)))
			}
		}
	}
}

// once builds a value that many nodes read.
func (b *builder) once(name string, build func() *graph.Value) *graph.Value {
	if b.shared[name] == nil {
		b.shared[name] = build()
		b.shared[name].Rename(b.Editor.Model.FreshName(name))
	}
	return b.shared[name]
}

// visible tells, as [tokens, keys], which keys each token sees: the slots below the position, and the new tokens up to itself.
func (b *builder) visible() *graph.Value {
	return b.once("visible_keys", func() *graph.Value {
		keys := b.context + b.tokens
		thresholds := b.Table(tensorvalue.Int32, []int64{b.tokens, keys}, func(i int64) float64 {
			if token, key := i/keys, i%keys; key < b.context || key-b.context > token {
				return float64(key)
			}
			return -1
		})
		return b.Op("Less", thresholds, b.position)
	})
}

// positions gives that of each token. Padding that would pass the end of the context stays at the last.
func (b *builder) positions() *graph.Value {
	if b.tokens == 1 {
		return b.position
	}
	return b.once("token_positions", func() *graph.Value {
		return b.By("Min", b.Op("Add", b.counting(b.tokens), b.position), float64(b.context-1))
	})
}

func (b *builder) keyPositions() *graph.Value {
	return b.once("key_positions", func() *graph.Value { return b.Concat(0, b.counting(b.context), b.positions()) })
}

func (b *builder) counting(size int64) *graph.Value {
	return b.Table(tensorvalue.Int32, []int64{size}, func(i int64) float64 { return float64(i) })
}

// lastToken picks the last real token from the twin of the value last.
func (b *builder) lastToken(x *graph.Value) *graph.Value {
	if b.tokens == 1 {
		return x
	}
	return b.once("last_token", func() *graph.Value {
		return b.OnAxis(b.layout(b.last).tokenAxis).Op("Gather", x, b.By("Sub", b.length, 1))
	})
}

// setOutputs leaves the logits, and the new entries of each cache.
func (b *builder) setOutputs() {
	g := b.graph
	for range len(g.Outputs()) {
		g.RemoveOutput(0)
	}
	add := func(name string, old, v *graph.Value, dims []int64) {
		elem := b.model.Graph().Value(old.Name()).Type().Elem
		old.SetType(graph.Type{})
		old.Rename(g.Model().FreshName(old.Name()))
		y := b.Op("Identity", v)
		y.Rename(name)
		y.SetType(graph.TensorType(elem, graph.Dims(dims...)...))
		g.AddOutput(y)
	}
	logits := g.Value(b.Logits)
	picked := logits
	if len(b.tail) == 0 {
		picked = b.lastToken(logits)
	}
	add(LogitsName, logits, picked, []int64{1, 1, b.Vocabulary})
	for _, c := range b.Caches {
		dims, present := slices.Clone(c.Shape), g.Value(c.Output)
		dims[c.Axis] = b.tokens
		add(c.Output, present, b.newEntries(present, c.Axis), dims)
	}
}

// newEntries takes the end of a grown cache, from before the Concat where it can.
func (b *builder) newEntries(present *graph.Value, axis int) *graph.Value {
	switch n := present.Producer(); {
	case n.Is("Cast", "Identity"):
		return b.Like(n, b.newEntries(n.Input(0), axis))
	case n.Is("Concat") && b.appends(b.model.NodeByID(n.ID())):
		return n.Input(1)
	}
	return b.Cut(present, axis, b.context, b.context+b.tokens)
}

// setInputs fixes the shapes, drops what nothing reads, and puts the tokens and their counters first.
func (b *builder) setInputs() {
	g := b.graph
	tokens := g.Value(b.Tokens)
	tokens.Rename(TokensName)
	order := []*graph.Value{tokens, b.position, b.length}
	for _, v := range slices.Clone(g.Inputs()) {
		if !slices.Contains(order, v) {
			order = append(order, v)
		}
	}
	for _, v := range order {
		t := v.Type()
		if v != b.position && v != b.length && v.IsUsed() {
			t = graph.TensorType(t.Elem, graph.Dims(b.layout(v).at(b.step)...)...)
		}
		if g.RemoveInput(v); v.IsUsed() {
			v.MakeInput(t)
		}
	}
}
