package session

import (
	"context"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// PlaceOptions describe the session to create.
type PlaceOptions struct {
	Providers   []ort.Provider     // in order of priority; the CPU always comes last
	Dims        map[string]int64   // sizes for named dimensions
	Shapes      map[string][]int64 // shapes for inputs
	SkipCompile bool               // see ort.Options
}

// A Placement is the runtime's record of which provider took which node.
type Placement struct {
	// Failure is the runtime's message if the model did not load, or crashed it.
	Failure string
	// Blamed holds the model's nodes that Failure mentions.
	Blamed []*graph.Node
	// Groups holds a partition for each claim of a provider that compiles, and
	// one node for each claim of the others.
	Groups []Group
	// Version is that of the first provider's plugin, if it has one and it is known.
	Version string
}

// A Group is a set of nodes that one provider took together.
type Group struct {
	Provider string // its short name, such as "qnn" or "cpu"
	Nodes    []Node
}

// A Node is a node as the providers saw it, after the runtime had folded,
// fused and inlined. A node of the model may leave none, one or several.
type Node struct {
	Op, Domain string
	// Origin is the node of the model, or of one of its functions, that this one
	// is or was made from. It is nil if the runtime does not say.
	Origin *graph.Node
	// Copy marks a duplicate of Origin, made so that each reader has its own.
	Copy bool
}

// Place loads a model and reports where its nodes went. A model that does not
// load is an answer, not an error: see Placement.Failure. The model needs its
// weights, and is not changed.
func (r Runtime) Place(ctx context.Context, m *graph.Model, o PlaceOptions) (*Placement, error) {
	if err := r.CheckAll(ctx, o.Providers); err != nil {
		return nil, err
	}
	p := &Placement{}
	if len(o.Providers) > 0 && ort.ShortName(o.Providers[0].Name) != "cpu" {
		info, err := r.Info(ctx)
		if err != nil {
			return nil, err
		}
		p.Version = info.Version(o.Providers[0].Name)
	}
	loaded, err := r.loadTagged(ctx, m, o, false)
	if IsRefusal(err) {
		p.Failure, p.Blamed = untag(m, err.Error())
	} else if err != nil {
		return nil, err
	}
	p.Groups = traceGroups(m, loaded.Assignment)
	return p, nil
}

func (r Runtime) loadTagged(ctx context.Context, m *graph.Model, o PlaceOptions, log bool) (loaded ort.Loaded, err error) {
	m = m.Clone()
	tagNodes(m)
	options := ort.Options{Providers: o.Providers, SkipCompile: o.SkipCompile, Log: log}
	if options.Dims, err = facts.FixedSizes(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes}); err != nil {
		return loaded, err
	}
	for name, shape := range o.Shapes {
		v := m.Graph().Value(name)
		v.SetType(graph.TensorType(v.Type().Elem, graph.Dims(shape...)...))
	}
	err = r.Stage(m, func(file ort.Model) error {
		if loaded, err = r.Runtime.Place(ctx, file, options); err == nil {
			loaded.Assignment, err = r.Record(ctx, m, file, options, loaded.Assignment)
		}
		return err
	})
	return loaded, err
}

func traceGroups(m *graph.Model, assignment []ort.Group) []Group {
	var groups []Group
	for _, claim := range assignment {
		group := Group{Provider: claim.Provider}
		for _, n := range claim.Nodes {
			origin, isCopy := originOf(m, n.Name)
			group.Nodes = append(group.Nodes, Node{Op: n.Op, Domain: n.Domain, Origin: origin, Copy: isCopy})
		}
		groups = append(groups, group)
	}
	return groups
}
