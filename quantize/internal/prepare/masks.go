package prepare

import (
	"context"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

const (
	// hard is the mildest number that exporters mask with.
	hard = 9000
	// endless is beyond all that a model compares real data with.
	endless = 1e30
	// margin is how far a masked score stays below all others. Its weight is then 1e-7 of theirs.
	margin = 16
	// unseen allows for scores beyond those of the samples.
	unseen = 1.25
)

// SoftenMasks replaces the huge numbers that hide scores from a Softmax, and beside which a grid has no step left
// for the scores, by the least that hides those of the samples. It returns that number, or 0 if there is no mask.
func SoftenMasks(ctx context.Context, e *edit.Editor, runtime *live.Runtime, samples live.Samples, progress live.Progress) (float64, error) {
	m := &masks{editor: e, ends: map[*graph.Value]ending{}, gains: map[*graph.Value]float64{}}
	if err := m.find(); err != nil || len(m.places) == 0 {
		return 0, err
	}
	watched := slices.Clone(m.scores)
	for _, p := range m.places {
		if p.factor != nil {
			watched = append(watched, p.factor)
		}
	}
	ranges := infer.Ranges{}
	if len(watched) > 0 {
		var err error
		if ranges, err = runtime.MeasureRanges(ctx, e.Model, samples, live.RangeOptions{Values: query.Names(watched), Progress: progress}); err != nil {
			return 0, err
		}
	}
	m.places = slices.DeleteFunc(m.places, func(p place) bool { return p.factor != nil && !isSwitch(ranges[p.factor.Name()]) })
	soft := m.depth(ranges)
	if soft >= hard || len(m.places) == 0 {
		return 0, nil
	}
	return -soft, m.soften(soft)
}

// SoftenMasksTo gives the masks of a graph the number that SoftenMasks has returned for another of the same model.
func SoftenMasksTo(e *edit.Editor, soft float64) error {
	m := &masks{editor: e, ends: map[*graph.Value]ending{}, gains: map[*graph.Value]float64{}}
	if err := m.find(); err != nil || soft == 0 {
		return err
	}
	return m.soften(-soft)
}

func (m *masks) soften(depth float64) error {
	for _, p := range m.places {
		if err := p.soften(m.editor, depth); err != nil {
			return err
		}
	}
	m.dropGuards()
	return nil
}

// isSwitch tells a mask that is multiplied by a huge number from scores that are.
func isSwitch(r infer.Range) bool {
	return r.Peak() <= 1 && r.Min == math.Trunc(r.Min) && r.Max == math.Trunc(r.Max)
}

// masks follows huge constants on their way to a Softmax.
type masks struct {
	editor *edit.Editor
	ends   map[*graph.Value]ending
	gains  map[*graph.Value]float64 // for each value that holds a mask, what it has been multiplied by
	places []place
	scores []*graph.Value // which masks are added to, or stand in for
	bias   float64        // the widest span of the constants that are added beside them
}

// A place is where a huge constant enters: an input of a node, or with the index -1 its fill value.
type place struct {
	node   *graph.Node
	index  int
	tensor *graph.Tensor
	factor *graph.Value // what it is multiplied by; may be nil
}

// An ending says where a value goes.
type ending struct{ softmax, compared, elsewhere bool }

func compares(n *graph.Node) bool { return n.Is("Equal") || ops.IsInequality(n) }

func carries(n *graph.Node) bool {
	return ops.Selects(n) || ops.IsCast(n) || n.Is("Add", "Sub", "Mul", "Neg", "Div")
}

func (m *masks) ending(v *graph.Value) ending {
	end, known := m.ends[v]
	if known || v == nil {
		return end
	}
	end.elsewhere = v.IsOutput()
	for _, use := range v.Uses() {
		switch n := use.Node; {
		case n.Is("Softmax"):
			end.softmax = true
		case compares(n) || m.editor.Elem(n.Output(0)) == tensorvalue.Bool && ops.IsCast(n):
			end.compared = true
		case n.Is("Shape", "Size"):
		case carries(n):
			for _, result := range n.Outputs() {
				next := m.ending(result)
				end = ending{end.softmax || next.softmax, end.compared || next.compared, end.elsewhere || next.elsewhere}
			}
		default:
			end.elsewhere = true
		}
	}
	m.ends[v] = end
	return end
}

func (m *masks) find() error {
	for n := range m.editor.Model.Graph().Nodes() {
		var err error
		end := m.ending(n.Output(0))
		switch {
		case compares(n) && slices.ContainsFunc(n.Inputs(), m.isMasked):
			_, _, err = m.constants(n, hard)
		case end.elsewhere || m.editor.Elem(n.Output(0)) != tensorvalue.Float32 || !carries(n) && !n.Is("ConstantOfShape"):
		case end.softmax:
			err = m.follow(n, hard)
		case end.compared: // as when two masks are joined
			err = m.follow(n, endless)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *masks) isMasked(v *graph.Value) bool { return m.gains[v] != 0 }

func (m *masks) follow(n *graph.Node, least float64) error {
	huge, span, err := m.constants(n, least)
	if err != nil || !huge && !slices.ContainsFunc(n.Inputs(), m.isMasked) {
		return err
	}
	gain := 1.0
	for _, v := range n.Inputs() {
		switch {
		case m.isMasked(v):
			gain = min(gain, m.gains[v])
		case v != nil && v.Constant() == nil && m.editor.Elem(v) == tensorvalue.Float32 && !n.Is("Mul"):
			m.scores = append(m.scores, v)
		}
	}
	if !n.Is("Mul") {
		m.bias = max(m.bias, span)
	} else if !huge && span > 0 {
		gain *= min(span, 1)
	}
	for _, v := range n.Outputs() {
		m.gains[v] = gain
	}
	return nil
}

// constants notes the constants of a node that reach least, and returns the span of their other elements and 0.
func (m *masks) constants(n *graph.Node, least float64) (huge bool, span float64, err error) {
	var candidates []place
	if n.Is("ConstantOfShape") {
		candidates = append(candidates, place{node: n, index: -1, tensor: ops.Fill(n)})
	}
	for i, v := range n.Inputs() {
		if v != nil && v.Constant() != nil && !n.Is("Div") {
			p := place{node: n, index: i, tensor: v.Constant()}
			if n.Is("Mul") && n.Input(1-i).Constant() == nil {
				p.factor = n.Input(1 - i)
			}
			candidates = append(candidates, p)
		}
	}
	for _, p := range candidates {
		if p.tensor == nil || p.tensor.Type() != tensorvalue.Float32 {
			continue
		}
		low, high, found := 0.0, 0.0, false
		err = tensors.InPieces(p.tensor, tensorvalue.Float32, func(numbers []float64) {
			for _, x := range numbers {
				if math.Abs(x) >= least {
					found = true
				} else if !math.IsNaN(x) {
					low, high = min(low, x), max(high, x)
				}
			}
		})
		if err != nil {
			return false, 0, err
		}
		if span = max(span, high-low); found {
			m.places, huge = append(m.places, p), true
		}
	}
	return huge, span, nil
}

// depth returns a whole number, which grids can hold exactly.
func (m *masks) depth(ranges infer.Ranges) float64 {
	span, gain := 0.0, 1.0
	for _, v := range m.scores {
		r := ranges[v.Name()]
		span = max(span, max(r.Max, 0)-min(r.Min, 0))
	}
	for _, g := range m.gains {
		gain = min(gain, g)
	}
	return math.Ceil((unseen*span + m.bias + margin) / gain)
}

func (p place) soften(e *edit.Editor, depth float64) error {
	numbers, err := tensors.Numbers(p.tensor)
	if err != nil {
		return err
	}
	for i, x := range numbers {
		if math.Abs(x) >= hard {
			numbers[i] = math.Copysign(depth, x)
		}
	}
	soft, err := tensors.New(tensorvalue.Float32, p.tensor.Shape(), numbers)
	if err != nil {
		return err
	}
	if p.index < 0 {
		e.SetAttr(p.node, graph.TensorAttr("value", graph.NewTensor(soft)))
	} else {
		e.SetInput(p.node, p.index, e.At(p.node).Const(soft))
	}
	return nil
}

// dropGuards removes the replacement of NaN after a Softmax, which only a row of infinite masks gave.
func (m *masks) dropGuards() {
	e := m.editor
	for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
		if !n.Is("Where") {
			continue
		}
		softmax, test := edit.Producer(n.Input(2), "Softmax"), edit.Producer(n.Input(0), "IsNaN")
		if softmax != nil && test != nil && test.Input(0) == n.Input(2) && m.isMasked(softmax.Input(0)) && e.SameShape(n.Input(2), n.Output(0)) {
			e.Replace(n.Output(0), n.Input(2))
		}
	}
	e.Settle()
}
