package culprit

import (
	"cmp"
	"context"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// negligible is the share below which a suspect is not worth a run.
const negligible = 0.005

// confirm replaces the estimates of the chief suspects by measurements, and fits the others to what is left.
func (s *survey) confirm(ctx context.Context) error {
	s.step(len(s.byStage))
	byShare := s.suspects(func(p *probe) float64 { return p.share })
	// Harmless error can draw all blame from the harmful error that shares its way. Then the size of an error is the better guide.
	bySize := s.suspects(func(p *probe) float64 {
		if p.excused {
			return max(p.relative(p.local), plausible)
		}
		return p.relative(p.local)
	})
	if len(byShare) == 0 {
		return nil
	}
	t, err := s.openTrial(ctx, slices.Concat(byShare, bySize))
	if session.IsRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer t.Close()
	expected, found, tried := 0.0, 0.0, map[*probe]bool{}
	for turn := 0; s.runsLeft > 0; turn++ {
		misled := found < expected/4 && expected > 0.5
		queue := byShare
		if misled && turn%2 == 1 {
			queue = bySize
		}
		i := slices.IndexFunc(queue, func(p *probe) bool { return !tried[p] })
		if i < 0 || !misled && turn > 0 && queue[i].share < negligible {
			break
		}
		p := queue[i]
		tried[p] = true
		s.runsLeft--
		effect, err := s.effectOf(ctx, t, p)
		if session.IsRefusal(err) {
			continue
		} else if err != nil {
			return err
		}
		expected, found = expected+p.share, found+effect
		p.share, p.confirmed = effect, true
	}
	s.rebalance(1-expected, found)
	return nil
}

// suspects returns as many probes as can be confirmed, the highest score first.
func (s *survey) suspects(score func(*probe) float64) []*probe {
	list := slices.DeleteFunc(slices.Clone(s.probes), func(p *probe) bool { return !p.kept || p.alone.elem == tensorvalue.Undefined })
	slices.SortStableFunc(list, func(p, q *probe) int { return cmp.Compare(score(q), score(p)) })
	return list[:min(len(list), s.runsLeft)]
}

// rebalance scales the estimates towards the error that the measured shares leave, and then all shares to a sum of 1,
// as errors can do more harm together than apart, or less. If next to nothing is explained, the shares stay that small.
func (s *survey) rebalance(estimated, measured float64) {
	const mostRaised, leastExplained = 2, 0.1
	left := max(1-measured, estimated/mostRaised)
	factor := min(left/max(estimated, 1e-12), mostRaised)
	sum := measured + factor*estimated
	if sum < leastExplained {
		sum = 1
	}
	for _, p := range s.probes {
		if !p.confirmed {
			p.share *= factor
		}
		p.share /= sum
	}
}

// A trial is the whole of A with a switch at each suspect, which gives its readers another tensor.
type trial struct {
	Session
	model    *graph.Model
	switches map[*probe]switchNames
	off      Values
}

// switchNames are those of the inputs of a switch.
type switchNames struct{ on, other string }

func (s *survey) openTrial(ctx context.Context, suspects []*probe) (*trial, error) {
	t := &trial{model: s.A.Clone(), switches: map[*probe]switchNames{}, off: Values{}}
	g, named := t.model.Graph(), query.ValuesByName(t.model)
	for name, v := range s.drawn {
		if named[name] != nil {
			t.off[detach(named[name], v)] = v
		}
	}
	for _, p := range suspects {
		if _, done := t.switches[p]; done {
			continue
		}
		// Where takes few types, and float32 holds the others exactly.
		elem := p.alone.elem
		if elem.Bits() <= 16 {
			elem = tensorvalue.Float32
		}
		cast := func(v *graph.Value, to tensorvalue.Type) *graph.Value {
			if elem == p.alone.elem {
				return v
			}
			return g.AddNode(graph.NodeSpec{Op: "Cast", Inputs: []*graph.Value{v}, Attrs: []*graph.Attribute{graph.IntAttr("to", int64(to))}}).Output(0)
		}
		v, open := named[p.a.Name()], make([]graph.Dim, len(p.alone.shape))
		on := g.AddInput(t.model.FreshName("on"), graph.TensorType(tensorvalue.Bool))
		other := g.AddInput(t.model.FreshName("other"), graph.TensorType(p.alone.elem, open...))
		v.ReplaceUses(other)
		readers := slices.Clone(other.Uses())
		result := cast(g.AddOp("Where", on, cast(other, elem), cast(v, elem)), p.alone.elem)
		for _, use := range readers {
			use.Node.SetInput(use.Index, result)
		}
		blank, err := tensorvalue.Zeros(p.alone.elem, slices.Repeat([]int64{1}, len(open)))
		if err != nil {
			return nil, err
		}
		t.switches[p] = switchNames{on.Name(), other.Name()}
		t.off[on.Name()], t.off[other.Name()] = tensor(tensorvalue.Scalar(false)), tensor(blank)
	}
	err := g.Sort()
	if err == nil {
		t.Session, err = s.Load(ctx, t.model, s.outputsOfA(), false)
	}
	return t, err
}

// effectOf returns the share of the outputs' error that appears when A is given only the error that p adds.
func (s *survey) effectOf(ctx context.Context, t *trial, p *probe) (float64, error) {
	alone, err := s.store.get(p.alone)
	if err != nil {
		return 0, err
	}
	names := t.switches[p]
	on := Values{names.on: tensor(tensorvalue.Scalar(true)), names.other: tensor(alone)}
	results, err := t.Run(ctx, feed(t.model, on, t.off, s.first.inputs))
	if err != nil {
		return 0, err
	}
	results[p.a.Name()] = tensor(alone)
	share := 0.0
	for i, weight := range s.outputWeights() {
		a, b := s.Outputs[i].A.Name(), s.Outputs[i].B.Name()
		if weight > 0 {
			share += weight * explained(s.reference[a], results[a], s.sample.Want[a], s.sample.Got[b])
		}
	}
	return share, nil
}

// explained returns how much of the change from want to got the change from before to after accounts for.
// The direction of a small change is mostly chance, so its size counts. A large one must also point the right way.
func explained(before, after, want, got ort.Value) float64 {
	befores, afters, wants, gots := numbers(before), numbers(after), numbers(want), numbers(got)
	if len(wants) != len(gots) || len(befores) != len(afters) || len(befores) != len(wants) {
		if len(wants) != len(gots) && len(befores) != len(afters) {
			return 1
		}
		return 0
	}
	var effect, whole, product float64
	for i := range wants {
		if plainMask.hides(wants[i], gots[i]) {
			continue
		}
		d, e := distance(befores[i], afters[i]), distance(wants[i], gots[i])
		effect, whole, product = effect+d*d, whole+e*e, product+d*e
	}
	size := min(effect/whole, 1)
	return (1-size)*size + size*max(product, 0)/max(effect, whole)
}
