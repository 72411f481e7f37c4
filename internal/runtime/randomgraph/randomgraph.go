// Package randomgraph makes seeded random models for property tests. They are
// valid, small and quick to run, and mix tensor operators with the shape
// arithmetic that exporters write.
package randomgraph

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const maxElements, maxRank = 4096, 5

// Options shapes the model. The zero value is usable.
type Options struct {
	Steps  int  // operators, each with the nodes that feed it; 20 if zero
	Opset  int  // from 13 to 21; random if zero
	Static bool // the inputs have no named dims
	// ExposeAll makes every computed value an output. Otherwise only those that nothing reads are.
	ExposeAll bool
	// Wide draws on many more operators, and opsets up to 23. Some are not continuous, and some have no kernel in the runtime.
	Wide bool
}

// A Case is a model with the sizes at which it is known to run.
type Case struct {
	Model *graph.Model
	// Sizes holds alternative sizes for the named dims of the inputs.
	Sizes []map[string]int64

	seed uint64
}

// New returns the case for a seed, the same each time.
func New(seed uint64, o Options) *Case {
	b := newBuilder(seed, o)
	if o.Steps == 0 {
		o.Steps = 20
	}
	steps := steps()
	if o.Wide {
		steps = slices.Concat(steps, wideSteps(), wideSteps())
	}
	for made := 0; made < o.Steps; {
		if b.try(steps[b.IntN(len(steps))]) {
			made++
		}
	}
	for v := range b.graph.Values() {
		if v.Producer() != nil && (o.ExposeAll || len(v.Uses()) == 0) {
			f := b.tables[0].Of(v)
			v.SetType(graph.TensorType(f.Elem, make([]graph.Dim, f.Rank())...))
			b.graph.AddOutput(v)
		}
	}
	return &Case{Model: b.graph.Model(), Sizes: b.sizes, seed: seed}
}

// Inputs returns values for the inputs at Sizes[i].
func (c *Case) Inputs(i int) map[string]*tensorvalue.Value {
	return c.InputsAt(c.Sizes[i], uint64(i))
}

// InputsAt returns values for the inputs at any sizes, at which the model need not run.
func (c *Case) InputsAt(sizes map[string]int64, draw uint64) map[string]*tensorvalue.Value {
	r := rand.New(rand.NewPCG(c.seed, draw))
	inputs := map[string]*tensorvalue.Value{}
	for _, v := range c.Model.Graph().Inputs() {
		var dims []int64
		for _, d := range v.Type().Shape {
			size, fixed := d.Size()
			if !fixed {
				size = sizes[d.Name()]
			}
			dims = append(dims, size)
		}
		inputs[v.Name()] = randomTensor(r, dims)
	}
	return inputs
}

// randomTensor holds multiples of 1/8, whose sums and products are mostly exact.
func randomTensor(r *rand.Rand, dims []int64) *tensorvalue.Value {
	count, _ := tensorvalue.Count(dims)
	data := make([]float32, count)
	for i := range data {
		data[i] = float32(r.IntN(33)-16) / 8
	}
	v, _ := tensorvalue.New(dims, data) // the sizes agree
	return v
}

// A builder proposes steps, and keeps those that are valid at all its sizes.
type builder struct {
	*rand.Rand
	graph  *graph.Graph
	opset  int
	wide   bool
	sizes  []map[string]int64
	tables []*facts.Table // one for each of sizes, so all shapes are static
	// runtime infers as ONNX Runtime does. That refuses a model if it gets a
	// shape wrong, as it does for some pools with ceil_mode.
	runtime *facts.Table

	tensors []*graph.Value // of type float32
	numbers []*graph.Value // of type int64 and shape [1]
	nodes   []*graph.Node  // of the current step
	stored  []*graph.Value // the initializers of the current step
	names   int
}

func newBuilder(seed uint64, o Options) *builder {
	b := &builder{Rand: rand.New(rand.NewPCG(seed, 0x5eed)), opset: o.Opset, wide: o.Wide}
	if b.opset == 0 {
		b.opset = 13 + b.IntN(9)
		if o.Wide && b.IntN(6) == 0 {
			b.opset = 23
		}
	}
	b.graph = graph.New("random", b.opset).Graph()
	batch, height, width := graph.Named("batch"), graph.Named("height"), graph.Named("width")
	for range 3 {
		b.sizes = append(b.sizes, map[string]int64{"batch": b.between(1, 3), "height": b.between(1, 12), "width": b.between(5, 12)})
	}
	if s := b.sizes[0]; o.Static {
		batch, height, width = graph.Fixed(s["batch"]), graph.Fixed(s["height"]), graph.Fixed(s["width"])
		b.sizes = []map[string]int64{nil}
	}
	b.tensors = []*graph.Value{
		b.graph.AddInput("image", graph.TensorType(tensorvalue.Float32, batch, graph.Fixed(4), height, width)),
		b.graph.AddInput("tokens", graph.TensorType(tensorvalue.Float32, batch, width, graph.Fixed(6))),
	}
	for _, sizes := range b.sizes {
		table, _ := facts.Infer(b.graph.Model(), facts.Options{Dims: sizes}) // the inputs have these dims
		b.tables = append(b.tables, table)
	}
	b.runtime, _ = facts.Infer(b.graph.Model(), facts.Options{Dims: b.sizes[0], Runtime: true})
	return b
}

// try runs a step, and takes it back unless all its nodes are sound.
func (b *builder) try(s step) bool {
	b.nodes, b.stored = nil, nil
	x := b.tensors[len(b.tensors)-1-b.IntN(min(len(b.tensors), 6))]
	if b.IntN(5) == 0 {
		x = pick(b, b.tensors...)
	}
	result := s(b, x)
	if result != nil && !slices.ContainsFunc(b.nodes, b.isUnsound) {
		if f := b.of(result); f.Elem == tensorvalue.Float32 {
			b.tensors = append(b.tensors, result)
		} else {
			b.numbers = append(b.numbers, result)
		}
		return true
	}
	for _, n := range slices.Backward(b.nodes) {
		n.Remove()
	}
	for _, v := range b.stored {
		b.graph.RemoveInitializer(v)
	}
	return false
}

func (b *builder) isUnsound(n *graph.Node) bool {
	return b.wide && !isInOpset(n) || b.runtime.Of(n.Output(0)).ConflictsInShape(b.of(n.Output(0))) || slices.ContainsFunc(b.tables, func(t *facts.Table) bool {
		return len(t.ProblemsOf(n)) > 0 || slices.ContainsFunc(n.Outputs(), func(v *graph.Value) bool {
			f := t.Of(v)
			count, _ := f.Count().Int()
			return count < 1 || count > maxElements || f.Rank() > maxRank || (f.Elem == tensorvalue.Int64 && !isModest(f) && (!b.wide || f.Elements != nil))
		})
	})
}

func isModest(f *shape.Fact) bool {
	ints, ok := f.Ints()
	return ok && slices.Min(ints) > -maxElements && slices.Max(ints) < maxElements
}

func (b *builder) of(v *graph.Value) *shape.Fact { return b.tables[0].Of(v) }

func (b *builder) name() string {
	b.names++
	return "v" + strconv.Itoa(b.names)
}

func (b *builder) multi(op string, outputs int, inputs []*graph.Value, attrs ...*graph.Attribute) *graph.Node {
	spec := graph.NodeSpec{Op: op, Inputs: inputs, Attrs: attrs}
	for range outputs {
		spec.Outputs = append(spec.Outputs, b.name())
	}
	n := b.graph.AddNode(spec)
	for _, t := range b.tables {
		t.Update(n)
	}
	b.runtime.Update(n)
	b.nodes = append(b.nodes, n)
	return n
}

func (b *builder) node(op string, inputs []*graph.Value, attrs ...*graph.Attribute) *graph.Value {
	return b.multi(op, 1, inputs, attrs...).Output(0)
}

func (b *builder) op(op string, inputs ...*graph.Value) *graph.Value { return b.node(op, inputs) }

func (b *builder) constant(v *tensorvalue.Value) *graph.Value {
	b.stored = append(b.stored, b.graph.AddInitializer(b.name(), graph.NewTensor(v)))
	return b.stored[len(b.stored)-1]
}

func (b *builder) ints(values ...int64) *graph.Value {
	return b.constant(tensorvalue.Vector(values...))
}

func (b *builder) weights(dims ...int64) *graph.Value { return b.constant(randomTensor(b.Rand, dims)) }

// between returns a number from low to high, both included.
func (b *builder) between(low, high int64) int64 { return low + b.Int64N(high-low+1) }

// axis returns an axis of x, which may be counted from the end. A scalar gets an invalid one.
func (b *builder) axis(x *graph.Value) int64 {
	rank := int64(max(b.of(x).Rank(), 1))
	return b.between(-rank, rank-1)
}

// size returns dim i of x at the first sizes, or 1 if it has none.
func (b *builder) size(x *graph.Value, i int) int64 {
	n, _ := b.of(x).Dim(i).Int()
	return max(n, 1)
}

func pick[T any](b *builder, choices ...T) T { return choices[b.IntN(len(choices))] }

func list(values ...*graph.Value) []*graph.Value { return values }
