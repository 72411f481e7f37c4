package culprit

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A pass is a kind of run. It is paid for once, as its stages make up one model.
type pass int

const (
	showA pass = iota
	showB
	cutPass      // A's operators on B's operands
	recutPass    // again, without the pairs that have proved false
	rescaledPass // on those operands at A's scale
	mixedPass    // on some of B's operands, and the rest of A's
)

// A survey measures the error that each probe inherits and adds, on one sample.
type survey struct {
	Models
	sample   Sample
	store    *store
	sparse   bool // only the results of heavy operators are probes
	runsLeft int
	paid     map[pass]bool

	first, second *side
	probes        []*probe // in the order of A
	probeOf       map[*graph.Value]*probe
	claims        map[*graph.Value]*probe // by the value of B
	byStage       [][]*probe

	reference Values // A's outputs
	shown     Values // B's outputs, while it shows its probes
	drawn     Values // A's random numbers, which every later run is given
	between   Values // what the cut model hands from stage to stage, other than probes
}

func newSurvey(m Models, sample Sample, store *store, runs int, sparse bool) (*survey, error) {
	s := &survey{
		Models: m, sample: sample, store: store, sparse: sparse, runsLeft: runs, paid: map[pass]bool{},
		probeOf: map[*graph.Value]*probe{}, claims: map[*graph.Value]*probe{},
		reference: Values{}, shown: Values{}, drawn: Values{}, between: Values{},
	}
	var nodes []*graph.Node
	var err error
	if s.first, nodes, err = newSide(m.A, sample.InputsA, false); err != nil {
		return nil, err
	}
	if s.second, _, err = newSide(m.B, sample.InputsB, m.Fused != nil); err != nil {
		return nil, err
	}
	_, needed := query.Ancestry(s.outputsOfA(), nil)
	nodes = slices.DeleteFunc(nodes, func(n *graph.Node) bool { return !needed[n] })
	s.match(nodes)
	s.divide(nodes)
	return s, nil
}

func (s *survey) outputsOfA() (values []*graph.Value) {
	for _, p := range s.Outputs {
		values = append(values, p.A)
	}
	return values
}

// draws reports whether a node makes random numbers that owe nothing to the elements of its inputs.
func draws(n *graph.Node) bool { return ops.IsRandom(n) && strings.HasPrefix(n.Op(), "Random") }

// divide cuts the probes into stages, and plans both models to give them.
func (s *survey) divide(nodes []*graph.Node) {
	sizeOf := s.sizes()
	limit := cmp.Or(s.StageBytes, s.stageBytes(sizeOf))
	wantedA, wantedB, bytes := make([][]*graph.Value, 1), make([][]*graph.Value, 1), int64(0)
	s.byStage = make([][]*probe, 1)
	add := func(v *graph.Value) {
		p, last := s.probeOf[v], len(s.byStage)-1
		if p != nil || draws(v.Producer()) {
			wantedA[last] = append(wantedA[last], v)
		}
		if p != nil {
			s.byStage[last], bytes = append(s.byStage[last], p), bytes+sizeOf(v)
			if p.heavy != nil {
				wantedA[last] = append(wantedA[last], p.heavy)
			}
			for _, c := range p.candidates {
				wantedB[last] = append(wantedB[last], c.shown)
			}
		}
	}
	for _, v := range s.A.Graph().Inputs() {
		add(v)
	}
	for _, n := range nodes {
		// An activation stays with its operand, as the two may claim the same value of B.
		if bytes >= limit && !n.Is("Relu", "Clip") {
			s.byStage, wantedA, wantedB, bytes = append(s.byStage, nil), append(wantedA, nil), append(wantedB, nil), 0
		}
		for _, v := range n.Outputs() {
			add(v)
		}
	}
	s.first.plan(wantedA)
	s.second.plan(wantedB)
}

// stageBytes is the default of Models.StageBytes. Memory peaks at several times that.
func (s *survey) stageBytes(sizeOf func(*graph.Value) int64) int64 {
	const least, most, stages, onProvider = 4 << 20, 32 << 20, 8, 128 << 20
	if s.Fused != nil {
		return onProvider // where each stage is compiled apart
	}
	var total int64
	for _, p := range s.probes {
		total += sizeOf(p.a)
	}
	return min(max(total/stages, least), most)
}

// sizes returns a function that gives the bytes of each value in turn. One that cannot be inferred is taken to be like the last.
func (s *survey) sizes() func(*graph.Value) int64 {
	shapes := map[string][]int64{}
	for _, v := range query.RequiredInputs(s.A) {
		if t := s.sample.InputsA[v.Name()].Tensor; t != nil {
			shapes[v.Name()] = t.Shape()
		}
	}
	table, err := facts.Infer(s.A, facts.Options{Shapes: shapes})
	last := int64(1 << 20)
	return func(v *graph.Value) int64 {
		if err == nil {
			if shape, static := table.TypeOf(v).Static(); static {
				last, _ = tensorvalue.ByteSize(tensorvalue.Float32, shape) // the model has run
			}
		}
		return last
	}
}

// afford pays for a pass, if there is a run left for it.
func (s *survey) afford(kind pass) bool {
	if !s.paid[kind] && s.runsLeft > 0 {
		s.paid[kind] = true
		s.runsLeft--
	}
	return s.paid[kind]
}

func (s *survey) step(done int) {
	if s.Step != nil {
		s.Step(done, len(s.byStage)+1)
	}
}

func (s *survey) run(ctx context.Context) error {
	for number, probes := range s.byStage {
		s.step(number)
		s.afford(showB)
		if err := s.advance(ctx, s.second, number); err != nil {
			return err
		}
		for _, p := range probes {
			if b := p.candidates[0].shown; p.output {
				s.shown[b.Name()] = s.second.value(b)
			}
		}
		if number == len(s.byStage)-1 && s.Fused != nil && !s.sparse && s.runsLeft >= SurveyRuns && !s.faithful() {
			return errUnfaithful
		}
		s.afford(showA)
		if err := s.advance(ctx, s.first, number); err != nil {
			return err
		}
		for _, p := range probes {
			s.choose(p)
		}
		s.afford(cutPass)
		if err := s.split(ctx, number); err != nil {
			return err
		}
		s.finish(number)
	}
	return nil
}

// faithful reports whether B's error is about as large as it was when B showed only its outputs.
func (s *survey) faithful() bool {
	const factor = 4
	was, now := s.sample.Error(s.Outputs), Sample{Want: s.sample.Want, Got: s.shown}.Error(s.Outputs)
	return now <= factor*was && was <= factor*now
}

// finish shows a stage's pairs to the observer, and lets go of what no later stage reads.
func (s *survey) finish(number int) {
	for _, p := range s.byStage[number] {
		if p.kept && s.Observe != nil && p.unscaled.Tensor != nil {
			s.Observe(Pair{s.blamedValue(p), p.b}, s.first.value(p.a), p.unscaled)
		}
	}
	for _, v := range s.first.stages[number].last {
		if p := s.probeOf[v]; p != nil {
			p.got, p.unscaled = ort.Value{}, ort.Value{}
		}
		delete(s.between, v.Name())
	}
	s.first.release(number)
	s.second.release(number)
	if len(s.byStage) > 1 {
		runtime.GC() // or the heap grows to a multiple of a stage before its tensors are freed
	}
}
