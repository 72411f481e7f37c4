package weights

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/live"
)

// Data is what statistics are measured on.
type Data struct {
	Runtime  *live.Runtime
	Samples  live.Samples
	Progress live.Progress // may be nil
}

func (d *Data) report(step string, done, total int) {
	if d != nil {
		d.Progress.Report(step, done, total)
	}
}

// Observe shows visit the inputs and some values of the main graph for each sample in turn, by name. It runs only the nodes that they need.
func (d *Data) Observe(ctx context.Context, step string, m *graph.Model, values []*graph.Value, visit func(sample int, seen live.Tensors) error) error {
	if len(values) == 0 {
		return nil
	}
	session, err := d.Runtime.Load(ctx, upTo(m, query.Names(values)), live.LoadOptions{})
	if err != nil {
		return err
	}
	defer session.Close()
	for i := range d.Samples.Len() {
		inputs, err := d.Samples.At(i)
		if err != nil {
			return err
		}
		seen, err := session.Run(ctx, inputs)
		if err == nil {
			maps.Copy(inputs, seen)
			err = visit(i, inputs)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", d.Samples.Name(i), err)
		}
		d.report(step, i+1, d.Samples.Len())
	}
	return nil
}

// upTo returns a clone whose outputs are the named values, without what they do not need. It keeps all inputs.
func upTo(m *graph.Model, names []string) *graph.Model {
	m = m.Clone()
	g, byName := m.Graph(), query.ValuesByName(m)
	for len(g.Outputs()) > 0 {
		g.RemoveOutput(0)
	}
	for _, name := range names {
		if !byName[name].IsOutput() {
			g.AddOutput(byName[name])
		}
	}
	values, nodes := query.Ancestry(g.Outputs(), nil)
	for _, n := range slices.Backward(slices.Collect(g.Nodes())) {
		if !nodes[n] {
			n.Remove()
		}
	}
	for _, v := range slices.Collect(g.Initializers()) {
		if !values[v] && !v.IsInput() {
			g.RemoveInitializer(v)
		}
	}
	return m
}
