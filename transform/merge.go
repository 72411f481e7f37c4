package transform

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
)

// A Join feeds an output of the first model to an input of the second.
type Join struct {
	Output string `json:"output"`
	Input  string `json:"input"`
}

// MergeOptions adjust Merge.
type MergeOptions struct {
	// Joins are by default those of equal names, or else the only output to the only input.
	Joins []Join
	// KeepOutputs leaves the joined outputs among the result's.
	KeepOutputs bool
}

// A MergeReport tells how Merge reconciled two models.
type MergeReport struct {
	Joins     []Join
	Junctions map[string]string // the name in the result of each joined output
	Shared    []string          // inputs of one name and type in both, which are now one
	Renamed   map[string]string // inputs and outputs of the second whose names were taken
	Inlined   []string          // functions of the second whose names meant something else in the first
	Warnings  []Remark          // from converting one of them to the other's opset
}

// Merge returns a model that runs first and then second. It has the newer of
// their opsets, or the older if the other model cannot be converted. Both stay
// unchanged, and must stay open until the result has been saved.
func Merge(first, second *graph.Model, o MergeOptions) (*graph.Model, *MergeReport, error) {
	g := &merger{
		a: first.Clone(), b: second.Clone(), dims: map[string]graph.Dim{},
		copier:      graph.Copier{Values: map[*graph.Value]*graph.Value{}},
		MergeReport: MergeReport{Joins: o.Joins, Junctions: map[string]string{}, Renamed: map[string]string{}},
	}
	for _, step := range []func() error{g.chooseJoins, g.alignVersions, g.mergeFunctions, g.join} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	g.shareInputs()
	g.separateDims()
	g.addInputs()
	if !o.KeepOutputs {
		g.dropJoinedOutputs()
	}
	if err := g.addNodes(); err != nil {
		return nil, nil, err
	}
	metadata := g.a.Metadata()
	for _, p := range g.b.Metadata() {
		if !slices.ContainsFunc(metadata, func(q graph.Property) bool { return q.Key == p.Key }) {
			metadata = append(metadata, p)
		}
	}
	g.a.SetMetadata(metadata)
	return g.a, &g.MergeReport, g.settleNames()
}

// A merger copies b into a.
type merger struct {
	MergeReport
	a, b   *graph.Model
	copier graph.Copier
	dims   map[string]graph.Dim // what b's named dims are in a
	public [][2]*graph.Value    // the inputs and outputs that b brings, and their copies
}

func (g *merger) chooseJoins() error {
	if len(g.Joins) > 0 {
		return nil
	}
	outputs, inputs := query.Names(g.a.Graph().Outputs()), query.Names(query.RequiredInputs(g.b))
	for _, name := range inputs {
		if slices.Contains(outputs, name) {
			g.Joins = append(g.Joins, Join{name, name})
		}
	}
	if len(g.Joins) == 0 && len(outputs) == 1 && len(inputs) == 1 {
		g.Joins = []Join{{outputs[0], inputs[0]}}
	} else if len(g.Joins) == 0 {
		return badName("say what to join: the first model gives %q, and the second takes %q", outputs, inputs)
	}
	return nil
}

func (g *merger) join() error {
	for _, j := range g.Joins {
		from, to := g.a.Graph().Value(j.Output), g.b.Graph().Value(j.Input)
		switch {
		case !slices.Contains(g.a.Graph().Outputs(), from):
			return fmt.Errorf("in the first model: %w", unknownName("output", j.Output, g.a.Graph().Outputs()))
		case !to.IsInput() || to.Constant() != nil:
			return fmt.Errorf("in the second model: %w", unknownName("input", j.Input, query.RequiredInputs(g.b)))
		case g.copier.Values[to] != nil:
			return badName("input %q is joined twice", j.Input)
		case conflicts(from.Type(), to.Type()):
			return fmt.Errorf("output %q is %s, but input %q takes %s", j.Output, from.Type(), j.Input, to.Type())
		}
		g.identify(from, to)
	}
	return nil
}

// identify makes an input of b stand for a value of a.
func (g *merger) identify(v, input *graph.Value) {
	g.copier.Values[input] = v
	given := v.Type().Shape
	for i, d := range input.Type().Shape {
		if query.DimName(d) != "" && i < len(given) && !query.IsNameless(given[i]) {
			g.dims[d.Name()] = given[i]
		}
	}
}

// translate writes a type of b in a's dims.
func (g *merger) translate(t graph.Type) graph.Type {
	t.Shape = slices.Clone(t.Shape)
	for i, d := range t.Shape {
		if known, ok := g.dims[d.Name()]; ok {
			t.Shape[i] = known
		} else if e, err := sym.Parse(d.Name()); err == nil && slices.ContainsFunc(e.Names(), g.redefines) {
			t.Shape[i] = graph.Dim{}
		}
	}
	return t
}

func (g *merger) redefines(dim string) bool {
	d, known := g.dims[dim]
	return known && d.Name() != dim
}

// shareInputs leaves out those with defaults, which are most likely unrelated weights.
func (g *merger) shareInputs() {
	holders := query.ValuesByName(g.a)
	for _, v := range query.RequiredInputs(g.b) {
		if own := holders[v.Name()]; g.copier.Values[v] == nil && own.IsInput() && !query.HasInitializer(own) && !conflicts(own.Type(), v.Type()) {
			g.identify(own, v)
			g.Shared = append(g.Shared, v.Name())
		}
	}
}

// separateDims renames a dim of b whose name in a means another size: one that b knows
// by another name, or one that depends on data in both, such as an exporter's unk__0.
func (g *merger) separateDims() {
	inA, inB := dimNames(g.a.Graph().Values()), dimNames(g.b.Graph().Values())
	given := dimNames(slices.Values(slices.Concat(g.a.Graph().Inputs(), g.b.Graph().Inputs())))
	joined := slices.Collect(maps.Values(g.dims))
	for _, name := range slices.Sorted(maps.Keys(inB)) {
		if _, known := g.dims[name]; known || !inA[name] || given[name] && !slices.Contains(joined, graph.Named(name)) {
			continue
		} else if e, err := sym.Parse(name); err == nil && e != sym.Name(name) {
			continue // an expression follows the names in it
		}
		fresh := name
		for i := 1; inA[fresh] || inB[fresh]; i++ {
			fresh = fmt.Sprintf("%s_%d", name, i)
		}
		g.dims[name], inB[fresh] = graph.Named(fresh), true
	}
}

func (g *merger) addInputs() {
	main := g.a.Graph()
	for _, v := range g.b.Graph().Inputs() {
		if g.copier.Values[v] != nil || v.Constant() != nil {
			continue
		}
		copied := main.AddInput(g.a.FreshName(v.Name()), g.translate(v.Type()))
		annotate(copied, v.Doc(), v.Metadata())
		g.copier.Values[v], g.public = copied, append(g.public, [2]*graph.Value{v, copied})
		if query.HasInitializer(v) {
			g.copier.Initializer(main, v)
		}
	}
}

func (g *merger) dropJoinedOutputs() {
	main := g.a.Graph()
	for i, v := range slices.Backward(main.Outputs()) {
		if slices.ContainsFunc(g.Joins, func(j Join) bool { return j.Output == v.Name() }) {
			t := v.Type()
			main.RemoveOutput(i)
			v.SetType(t)
		}
	}
}

func (g *merger) addNodes() error {
	main, source := g.a.Graph(), g.b.Graph()
	nodes, err := source.Sorted()
	if err != nil {
		return fmt.Errorf("in the second model: %w", err)
	}
	for v := range source.Initializers() {
		if g.copier.Values[v] == nil {
			g.copier.Initializer(main, v)
		}
	}
	for _, n := range nodes {
		for _, v := range query.Reads(n) {
			if v != nil && !v.IsDefined() {
				return fmt.Errorf("in the second model, nothing defines %q", v.Name())
			}
		}
		copied := g.copier.Node(main, nil, n)
		for i, v := range n.Outputs() {
			if v != nil {
				copied.Output(i).SetType(g.translate(v.Type()))
			}
		}
	}
	for _, v := range source.Outputs() {
		copied := g.copier.Values[v]
		if copied == nil {
			return errors.New("the second model does not compute its output " + v.Name())
		} else if v.Producer() == nil {
			copied = main.AddNode(graph.NodeSpec{Op: "Identity", Inputs: []*graph.Value{copied}}).Output(0)
			copied.Rename(g.a.FreshName(v.Name()))
		}
		makeOutput(copied, g.translate(v.Type()))
		annotate(copied, v.Doc(), v.Metadata())
		g.public = append(g.public, [2]*graph.Value{v, copied})
	}
	return nil
}

// settleNames gives b's interface its names back, where only inner values of a had taken them.
func (g *merger) settleNames() error {
	holders := query.ValuesByName(g.a)
	for _, pair := range g.public {
		name, copied := pair[0].Name(), pair[1]
		if claimName(copied, name, holders); copied.Name() != name {
			g.Renamed[name] = copied.Name()
		}
	}
	renameRepeatedNodes(g.a.Graph())
	e, err := newEditor(g.a)
	if err == nil {
		e.Unshadow()
		e.RefreshTypes()
	}
	for _, j := range g.Joins {
		g.Junctions[j.Output] = g.copier.Values[g.b.Graph().Value(j.Input)].Name()
	}
	return err
}
