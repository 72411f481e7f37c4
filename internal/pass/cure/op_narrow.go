package cure

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// narrowable are the operators that give the same in int32, if all their values fit.
var narrowable = append(ops.Selectors(), "Abs", "Add", "Cast", "CumSum", "Div", "Mod", "Mul", "Neg", "Range", "ReduceSum", "Sign", "Sub")

func narrowingCures() []*Cure {
	names := strings.Join(narrowable, " ")
	const bound = "the same while each dim and each count of elements that is not fixed is below 2^31"
	narrow := operator("narrow-int64", "compute in int32 what provably fits", names, narrowInt64(false, math.MaxInt64), reason.Type, reason.Rank, reason.NoKernel)
	return append(narrow.orElse(narrowInt64(false, math.MaxInt32), bound),
		operator("narrow-by-table", "compute in int32 what provably fits, and get there by a Gather in place of a Cast", names,
			narrowInt64(true, math.MaxInt64), reason.Type),
		&Cure{
			Rule: edit.Rule{Name: "narrow-inputs", Doc: "take int64 inputs as int32", Ops: narrowable, Cures: []string{reason.Type}},
			Kind: Interface, Careful: true, Whole: narrowInputs,
		},
	)
}

// A narrowing moves int64 nodes to int32, and leaves a Cast for the readers that stay.
type narrowing struct {
	e       *edit.Editor
	ranges  *ranges
	byTable bool
}

// narrowInt64 takes a dim that is not fixed to be at most longest.
func narrowInt64(byTable bool, longest float64) rewrite {
	return func(s site) error {
		w := narrowing{s.Editor, newRanges(s.Editor), byTable}
		w.ranges.longest = longest
		if data := dataInputs(s.Node); len(data) == 0 || s.Editor.Elem(s.In(data[0])) != tensorvalue.Int64 {
			return nil
		}
		if !w.canNarrow(s.Node) {
			return errors.New("its values are not known to fit in 32 bits")
		}
		if s.Node.Is("Cast") && s.Editor.Elem(s.Node.Output(0)) == tensorvalue.Int32 && !w.spares(s.In(0)) {
			return nil // it would give the same Cast again
		}
		return w.narrow(s.Node, maxProof)
	}
}

func (w narrowing) canNarrow(n *graph.Node) bool {
	if !n.Is(narrowable...) || !w.e.Sound(n) {
		return false
	}
	if n.Is("Mod") && w.ranges.of(n.Input(0)).low <= math.MinInt32 && w.ranges.of(n.Input(1)).low < 0 { // its quotient may not fit
		return false
	}
	wide := func(v *graph.Value) bool { return w.e.Elem(v) == tensorvalue.Int64 && !w.ranges.of(v).fitsInt32() }
	unfit := func(i int) bool { return w.e.Elem(n.Input(i)) != tensorvalue.Int64 || wide(n.Input(i)) }
	return !slices.ContainsFunc(dataInputs(n), unfit) && !slices.ContainsFunc(n.Outputs(), wide)
}

func (w narrowing) takesAlong(v *graph.Value) bool {
	return !v.Producer().Is("Cast") && w.canNarrow(v.Producer()) && w.e.Facts.Of(v).Elements == nil
}

func (w narrowing) looksUp(v *graph.Value) bool {
	const longest = 1 << 17
	return w.byTable && w.e.Elem(v) == tensorvalue.Int64 && !w.e.Facts.Of(v).IsConstant() && w.ranges.of(v).within(longest)
}

// spares reports whether v can be had in int32 without a Cast from int64.
func (w narrowing) spares(v *graph.Value) bool {
	return v.Producer().Is("Cast") || w.e.Facts.Of(v).IsConstant() || w.takesAlong(v) || w.looksUp(v)
}

// narrow takes the nodes before n along, since a Cast from int64 is as hard for a target as they are.
// Those that compute shapes stay: runtimes keep them on the CPU on purpose.
func (w narrowing) narrow(n *graph.Node, steps int) error {
	for _, i := range dataInputs(n) {
		if steps > 0 && w.takesAlong(n.Input(i)) {
			if err := w.narrow(n.Input(i).Producer(), steps-1); err != nil {
				return err
			}
		}
	}
	s := site{w.e.Site(n)}
	return s.retyped(func(v *graph.Value) *graph.Value {
		if cast := edit.Producer(v, "Cast"); cast != nil && w.e.Elem(cast.Input(0)) != tensorvalue.Int64 {
			v = cast.Input(0)
		}
		return w.lookedUp(s, v)
	})
}

// lookedUp converts int64 values of a small range with a Gather, for targets that do nothing else with that type.
func (w narrowing) lookedUp(s site, v *graph.Value) *graph.Value {
	if !w.looksUp(v) {
		return s.converted(v, tensorvalue.Int32)
	}
	rows := 2 * (int64(w.ranges.of(v).reach()) + 1)
	return s.Op("Gather", s.Table(tensorvalue.Int32, []int64{rows}, func(row int64) float64 { return signedRow(row, rows) }), v)
}

// narrowInputs changes the inputs from which the nodes' int64 data come, and then the nodes.
func narrowInputs(e *edit.Editor, at Case) (o Outcome, _ error) {
	var pending []*graph.Value
	for _, n := range at.Nodes {
		pending = append(pending, n.Inputs()...)
	}
	for seen := map[*graph.Value]bool{}; len(pending) > 0; pending = pending[1:] {
		v := pending[0]
		if v == nil || seen[v] || e.Elem(v) != tensorvalue.Int64 || e.Facts.Of(v).Kind != graph.TensorKind {
			continue
		}
		if seen[v] = true; v.Producer() != nil {
			pending = append(pending, v.Producer().Inputs()...)
		} else if v.IsInput() && v.Graph() == e.Model.Graph() && v.Initializer() == nil && !v.IsOutput() {
			declared := v.Type()
			declared.Elem = tensorvalue.Int32
			v.SetType(declared)
			e.Facts.Forget(v)
			e.ReplaceUses(v, e.In(v.Graph()).Cast(v, tensorvalue.Int64))
			o.Count++
			o.Notes = append(o.Notes, fmt.Sprintf("input %q is now int32", v.Name()))
		}
	}
	if o.Count == 0 {
		return o, nil
	}
	e.Settle()
	_, err := rewriteEach(e, at.Nodes, narrowInt64(false, math.MaxInt64))
	return o, err
}
