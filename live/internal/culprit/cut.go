package culprit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
)

// A cut is a stage of A in which the readers of each probe take it from an input.
type cut struct {
	Session
	model  *graph.Model
	inputs map[*probe]string
}

func (s *survey) openCut(ctx context.Context, number int) (*cut, error) {
	st := s.first.stages[number]
	c := &cut{model: s.first.part(st), inputs: map[*probe]string{}}
	named := query.ValuesByName(c.model)
	for _, v := range slices.Concat(s.A.Graph().Inputs(), st.takes, st.gives) {
		p, mine := s.probeOf[v], named[v.Name()]
		switch {
		case draws(v.Producer()) && mine != nil && !mine.IsInput():
			s.drawn[detach(mine, s.first.value(v))] = s.first.value(v)
			s.drawn[v.Name()] = s.first.value(v)
		case p == nil || !p.kept || p.got.Tensor == nil || mine == nil:
		case mine.IsInput():
			c.inputs[p] = v.Name()
		case mine.IsUsed():
			c.inputs[p] = detach(mine, p.got)
		}
	}
	var err error
	c.Session, err = s.Load(ctx, c.model, st.gives, false)
	return c, err
}

// detach makes the readers of v read a new input, and returns its name.
func detach(v *graph.Value, example ort.Value) string {
	input := v.Graph().AddInput(v.Graph().Model().FreshName(v.Name()+"_given"), typeOf(example))
	v.ReplaceUses(input)
	return input.Name()
}

// runCut computes a stage from the operands that pick gives.
func (s *survey) runCut(ctx context.Context, c *cut, pick func(*probe) ort.Value) (Values, error) {
	operands := Values{}
	for p, name := range c.inputs {
		operands[name] = pick(p)
	}
	results, err := c.Run(ctx, feed(c.model, operands, s.drawn, s.between, s.first.held, s.first.inputs))
	if err != nil {
		return nil, err
	}
	for name, v := range s.first.inputs { // an input is a probe if B rounds it
		results[name] = v
	}
	return results, nil
}

// split divides the error of each probe of a stage into the local and the inherited, and that among its parents.
func (s *survey) split(ctx context.Context, number int) error {
	if len(s.first.stages[number].gives) == 0 {
		return nil
	}
	c, err := s.openCut(ctx, number)
	if err != nil {
		return err
	}
	defer func() { c.Close() }()
	results, err := s.runCut(ctx, c, func(p *probe) ort.Value { return p.unscaled })
	if err != nil {
		return err
	}
	aligned := func(p *probe) ort.Value { return p.got }
	probes := s.link(number)
	if s.vetScales(probes, results) && s.afford(rescaledPass) {
		if results, err = s.runCut(ctx, c, aligned); err != nil {
			return err
		}
	}
	s.measure(probes, results)
	if dropFalsePairs(probes) && s.afford(recutPass) {
		c.Close()
		again, err := s.openCut(ctx, number)
		if err != nil {
			return err
		}
		c = again
		if results, err = s.runCut(ctx, c, aligned); err != nil {
			return err
		}
		probes = s.link(number)
		s.measure(probes, results)
	}
	traceScales(probes)
	for _, p := range probes {
		if p.suspect() && p.got.Tensor != nil && s.runsLeft > 0 {
			alone, err := p.withLocalError(s.first.value(p.a), results[p.a.Name()])
			if err == nil {
				p.alone, err = s.store.put(alone)
			}
			if err != nil {
				return err
			}
		}
	}
	// That gives the operators operands that no model has, which they may refuse. An estimate then remains.
	if err := s.weighParents(ctx, c, probes, results); err != nil && !session.IsRefusal(err) {
		return err
	}
	traceSaturation(probes)
	maps.DeleteFunc(results, func(name string, _ ort.Value) bool {
		v := s.A.Graph().Value(name)
		return v.IsInput() || s.probeOf[v] != nil && s.probeOf[v].kept
	})
	maps.Copy(s.between, results)
	return nil
}

// measure splits errors by what the cut model has computed.
func (s *survey) measure(probes []*probe, cut Values) {
	for _, p := range probes {
		computed, got := numbers(cut[p.a.Name()]), p.got
		if got.Tensor == nil {
			got = s.second.value(p.b)
		}
		p.inherited = p.masking().squares(numbers(s.first.value(p.a)), computed)
		p.local, p.excused = p.masking().gap(computed, numbers(got))
		p.clippedAgain = p.relative(p.inherited) > 1e-6 && saturatesAgain(numbers(s.first.value(p.a)), computed, numbers(got), p.local)
		divideAmong(p.parents, 1, func(*probe) bool { return true })
	}
}

// link returns the probes of a stage that are kept, and gives each its parents that differ.
func (s *survey) link(number int) (probes []*probe) {
	for _, p := range s.byStage[number] {
		if !p.kept {
			continue
		}
		probes = append(probes, p)
		isParent := func(v *graph.Value) bool { return v != p.a && s.probeOf[v] != nil && s.probeOf[v].kept }
		reached, _ := query.Ancestry([]*graph.Value{p.a}, func(v *graph.Value) bool { return isParent(v) || !s.first.varies[v] })
		p.parents = nil
		for _, v := range slices.SortedFunc(maps.Keys(reached), byID) {
			if parent := s.probeOf[v]; isParent(v) && (parent.total > 0 || parent.rescaled) {
				p.parents = append(p.parents, link{probe: parent})
			}
		}
	}
	return probes
}

// dropFalsePairs looks for values that B gets about right although A, given B's operands, does not.
// Such operands only look like A's, as when a rewrite has moved a bias past them.
func dropFalsePairs(probes []*probe) (dropped bool) {
	const factor = 16
	var drop func(child *probe, bound float64)
	drop = func(child *probe, bound float64) {
		for _, p := range child.parents {
			if p.kept && !p.output && p.relative(p.total) > bound {
				p.kept, dropped = false, true
				if p.inherited > p.local {
					drop(p.probe, bound)
				}
			}
		}
	}
	for _, p := range probes {
		if p.inherited > factor*p.total && p.relative(p.inherited) > 1e-6 && !p.rescaled && p.scaledParent() == nil {
			drop(p, max(factor*p.relative(p.total), 1e-6))
		}
	}
	return dropped
}

// weighParents measures how much of what a probe inherits comes through each parent. In one run
// some parents have B's numbers and the others A's, chosen so that each probe has both kinds where that can be.
func (s *survey) weighParents(ctx context.Context, c *cut, probes []*probe, cut Values) error {
	probes = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return len(p.parents) < 2 || p.inherited == 0 })
	if len(probes) == 0 || !s.afford(mixedPass) {
		return nil
	}
	ofB := map[*probe]bool{}
	count := func(p *probe) (lead int) {
		for _, parent := range p.parents {
			if chosen, ok := ofB[parent.probe]; ok && chosen {
				lead++
			} else if ok {
				lead--
			}
		}
		return lead
	}
	for _, p := range probes {
		lead := count(p)
		for _, parent := range p.parents {
			if _, ok := ofB[parent.probe]; !ok {
				if ofB[parent.probe] = lead <= 0; lead <= 0 {
					lead++
				} else {
					lead--
				}
			}
		}
	}
	mixed, err := s.runCut(ctx, c, func(p *probe) ort.Value {
		if ofB[p] {
			return p.got
		}
		return s.first.value(p.a)
	})
	if err != nil {
		return err
	}
	for _, p := range probes {
		half := numbers(mixed[p.a.Name()])
		some, rest := p.masking().squares(numbers(s.first.value(p.a)), half), p.masking().squares(half, numbers(cut[p.a.Name()]))
		if lead := count(p); max(lead, -lead) < len(p.parents) && some+rest > 0 {
			divideAmong(p.parents, some/(some+rest), func(parent *probe) bool { return ofB[parent] })
			divideAmong(p.parents, rest/(some+rest), func(parent *probe) bool { return !ofB[parent] })
		}
	}
	return nil
}

// divideAmong shares out a weight among some links by their relative errors.
func divideAmong(links []link, weight float64, among func(*probe) bool) {
	sum := 0.0
	for _, l := range links {
		if among(l.probe) {
			sum += l.relative(l.total)
		}
	}
	for i, l := range links {
		if among(l.probe) {
			links[i].weight = weight * l.relative(l.total) / cmp.Or(sum, 1)
		}
	}
}
