package fit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// The models of a chain around a lifted Loop.
const (
	beforeLoop = iota
	loopStep
	afterLoop
)

// liftLoop cuts a state into what precedes its heaviest Loop, one step of that, and what follows.
// It does so if the provider then has most of a step's MACs.
func (s *search) liftLoop(uncut *state) (e ending, made bool) {
	loop := s.heaviestLoop(uncut)
	if loop == nil {
		return e, false
	}
	e, err := s.lifted(uncut, loop)
	for _, p := range uncut.problems {
		if err != nil && slices.Contains(p.nodes, loop.ID()) {
			s.noteDeclined(p, cure.LiftLoop, err)
		}
	}
	return e, err == nil
}

func (s *search) lifted(uncut *state, loop *graph.Node) (e ending, err error) {
	models, while, err := aroundLoop(uncut, loop)
	if err != nil {
		return e, err
	}
	var parts [3]part
	for _, level := range []int{loopStep, beforeLoop, afterLoop} {
		if parts[level], err = s.fitPart(models[level]); err != nil {
			return e, err
		}
		switch p := parts[level]; {
		case transform.StaysValid(p.model, uncut.editor.Model) != nil:
			return e, errBadResult
		case p.score.fatal > 0:
			return e, fmt.Errorf("model %d of its chain would not load: %s", level+1, p.problems[0].message)
		case level == loopStep && *cmp.Or(s.shareOf(p.state), new(0.0)) < 0.5:
			return e, errors.New("most MACs of a step would stay on the CPU")
		}
	}
	first, counted := *parts[beforeLoop].state, []*state{parts[loopStep].state}
	e.stages = []Stage{{Model: parts[loopStep].model, After: parts[loopStep].after, While: while}, {Model: models[afterLoop]}}
	note := fmt.Sprintf("repeat model 2 while %s is true, and feed each output NAME%s back as NAME", while, cure.NextSuffix)
	first.steps = slices.Concat(uncut.steps, []step{{cure.LiftLoop, cure.Outcome{Count: 1, Notes: []string{note}}}}, first.steps, parts[loopStep].steps)
	if last := parts[afterLoop]; last.computes {
		e.stages[1], first.steps = Stage{Model: last.model, After: last.after}, append(first.steps, last.steps...)
	}
	for _, p := range []part{parts[beforeLoop], parts[afterLoop]} {
		if s.workOf(p.state).total > 0 {
			counted = append(counted, p.state)
		}
	}
	e.state, e.share = &first, s.shareOfParts(uncut, counted, nil)
	e.rest, err = joinStages([]Stage{{Model: models[loopStep], While: while}, {Model: models[afterLoop]}}, models[afterLoop])
	return e, err
}

// heaviestLoop returns the Loop of the main graph that keeps most MACs from the provider, or nil if none keeps any.
func (s *search) heaviestLoop(now *state) (heaviest *graph.Node) {
	macs, w := map[*graph.Node]float64{}, s.workOf(now)
	heavy := heavyOff(now)
	if now.score.fatal > 0 { // the provider then has nothing
		heavy = slices.Collect(maps.Keys(w.macs))
		slices.SortFunc(heavy, func(a, b *graph.Node) int { return a.ID() - b.ID() })
	}
	for _, n := range heavy {
		if loop := cure.Outermost(n); loop.Is("Loop") {
			if macs[loop] += w.macs[n]; macs[loop] > macs[heaviest] {
				heaviest = loop
			}
		}
	}
	return heaviest
}

// aroundLoop returns the three models, and the name of the value that says whether to take a step.
func aroundLoop(uncut *state, loop *graph.Node) (models [3]*graph.Model, while string, err error) {
	e := uncut.editor.Clone()
	opened, err := cure.OpenLoop(e, e.Model.NodeByID(loop.ID()))
	if err != nil {
		return models, "", err
	}
	c := &chain{uncut: &state{editor: e}, levels: map[*graph.Node]int{}, count: len(models)}
	isState := func(v *graph.Value) bool {
		return slices.ContainsFunc(opened.States, func(s cure.State) bool { return s.Input == v })
	}
	for n := range e.Model.Graph().Nodes() {
		level, varies := c.earliest(n)
		inStep := opened.Begin <= n.ID() && n.ID() < opened.End
		switch readsState := slices.ContainsFunc(query.Reads(n), isState); {
		case inStep && (readsState || edit.MayVary(n) || n.Output(0).IsOutput()):
			c.levels[n] = loopStep
		case readsState:
			c.levels[n] = afterLoop
		case varies || slices.ContainsFunc(opened.States, func(s cure.State) bool { return s.First == n.Output(0) }):
			c.levels[n] = level
		}
	}
	for level := range models {
		if models[level], err = c.extract(level, level); err != nil {
			return models, "", err
		}
	}
	for _, s := range opened.States {
		models[beforeLoop].Graph().Value(s.First.Name()).Rename(s.Input.Name())
	}
	return models, opened.States[0].Input.Name(), nil
}

// looped returns a model that repeats a stage in a Loop. Its outputs have the last values of the states.
func looped(stage Stage) *graph.Model {
	m := stage.Model.Clone()
	g, body := m.Graph(), m.NewGraph("step")
	c := &graph.Copier{Values: map[*graph.Value]*graph.Value{}}
	body.AddInput(m.FreshName("step"), graph.TensorType(tensorvalue.Int64))
	body.AddInput(m.FreshName("again"), graph.TensorType(tensorvalue.Bool))
	nexts, nodes := slices.Clone(g.Outputs()), slices.Collect(g.Nodes())
	loop := graph.NodeSpec{Op: "Loop", Inputs: make([]*graph.Value, 2), Attrs: []*graph.Attribute{graph.GraphAttr("body", body)}}
	for _, next := range nexts {
		name := strings.TrimSuffix(next.Name(), cure.NextSuffix)
		state := g.Value(name)
		if state == nil {
			state = g.AddInput(name, next.Type())
		}
		c.Values[state] = body.AddInput(m.FreshName(name), state.Type())
		loop.Inputs, loop.Outputs = append(loop.Inputs, state), append(loop.Outputs, m.FreshName("last"))
	}
	for _, n := range nodes {
		c.Node(body, nil, n)
	}
	loop.Inputs[1] = g.Value(stage.While)
	for _, next := range append([]*graph.Value{g.Value(stage.While + cure.NextSuffix)}, nexts...) {
		y := body.InsertNode(nil, graph.NodeSpec{Op: "Identity", Inputs: []*graph.Value{cmp.Or(c.Values[next], next)}, Outputs: []string{m.FreshName("next")}}).Output(0)
		y.SetType(next.Type())
		body.AddOutput(y)
	}
	for i, last := range g.InsertNode(nil, loop).Outputs() {
		name, t := nexts[i].Name(), nexts[i].Type()
		g.SetOutput(i, last)
		nexts[i].Rename(m.FreshName(name))
		last.Rename(name)
		last.SetType(t)
	}
	for _, n := range slices.Backward(nodes) {
		n.Remove()
	}
	return m
}
