package cure

import (
	"errors"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// narrowable are the operators that give the same in int32, if all their values fit.
const narrowable = selectors + " Abs Add Cast CumSum Div Mod Mul Neg Range ReduceSum Sign Sub"

func narrowingCures() []*Cure {
	inputs := operator("narrow-inputs", "take int64 inputs as int32", "", narrowInputs, reason.Type)
	inputs.Kind = Interface
	return []*Cure{
		operator("narrow-int64", "compute in int32 what provably fits", narrowable, narrowInt64, reason.Type, reason.Rank),
		operator("cast-by-table", "write a Cast of integers from a small range as a Gather", "Cast", castByTable, reason.Type),
		inputs,
	}
}

// A narrowing moves int64 nodes to int32, and leaves a Cast for the readers that stay.
type narrowing struct {
	e      *edit.Editor
	ranges *ranges
}

func narrowInt64(s site) error {
	w := narrowing{s.e, newRanges(s.e)}
	if data := dataInputs(s.n); len(data) == 0 || s.e.Elem(s.in(data[0])) != tensorvalue.Int64 {
		return nil
	}
	if !w.canNarrow(s.n) {
		return errors.New("its values are not known to fit in 32 bits")
	}
	if s.n.Is("Cast") && s.e.Elem(s.n.Output(0)) == tensorvalue.Int32 && !w.canNarrow(s.in(0).Producer()) {
		return nil
	}
	return w.narrow(s.n, maxProof)
}

func (w narrowing) canNarrow(n *graph.Node) bool {
	if !n.Is(strings.Fields(narrowable)...) || !w.e.Sound(n) {
		return false
	}
	if n.Is("Cast") && w.e.Elem(n.Input(0)) != tensorvalue.Int64 {
		return intervalOfType(w.e.Elem(n.Input(0))).fitsInt32()
	}
	wide := func(v *graph.Value) bool { return w.e.Elem(v) == tensorvalue.Int64 && !w.ranges.of(v).fitsInt32() }
	unfit := func(i int) bool { return w.e.Elem(n.Input(i)) != tensorvalue.Int64 || wide(n.Input(i)) }
	return !slices.ContainsFunc(dataInputs(n), unfit) && !slices.ContainsFunc(n.Outputs(), wide)
}

// narrow takes the nodes before n along, since a Cast from int64 is as hard for a target as they are.
// Those that compute shapes stay: runtimes keep them on the CPU on purpose.
func (w narrowing) narrow(n *graph.Node, steps int) error {
	for _, i := range dataInputs(n) {
		p := n.Input(i).Producer()
		if steps > 0 && !p.Is("Cast") && w.canNarrow(p) && w.e.Facts.Of(n.Input(i)).Elements == nil {
			if err := w.narrow(p, steps-1); err != nil {
				return err
			}
		}
	}
	s := site{w.e.At(n), w.e, n}
	return s.retyped(func(v *graph.Value) *graph.Value {
		if cast := edit.Producer(v, "Cast"); cast != nil && intervalOfType(w.e.Elem(cast.Input(0))).fitsInt32() {
			v = cast.Input(0)
		}
		return s.as(v, tensorvalue.Int32)
	})
}

// castByTable serves targets that index with int64 and do nothing else with it.
func castByTable(s site) error {
	const longest = 1 << 17
	bounds := newRanges(s.e).of(s.in(0))
	if s.elem() != tensorvalue.Int64 || !bounds.within(longest) {
		return nil
	}
	rows := 2 * (int64(bounds.reach()) + 1)
	table := s.table(s.e.Elem(s.n.Output(0)), []int64{rows}, func(row int64) float64 { return signedRow(row, rows) })
	return s.replace(s.Op("Gather", table, s.in(0)))
}

// narrowInputs changes the inputs from which the node's int64 data come.
func narrowInputs(s site) error {
	seen := map[*graph.Value]bool{}
	for pending := slices.Clone(s.n.Inputs()); len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		if v == nil || seen[v] || s.e.Elem(v) != tensorvalue.Int64 || s.e.Facts.Of(v).Kind != graph.TensorKind {
			continue
		}
		if seen[v] = true; v.Producer() != nil {
			pending = append(pending, v.Producer().Inputs()...)
		} else if v.IsInput() && v.Graph() == s.e.Model.Graph() && v.Initializer() == nil && !v.IsOutput() {
			declared := v.Type()
			declared.Elem = tensorvalue.Int32
			v.SetType(declared)
			s.e.Facts.Forget(v)
			s.e.ReplaceUses(v, s.e.In(v.Graph()).Cast(v, tensorvalue.Int64))
		}
	}
	return nil
}
