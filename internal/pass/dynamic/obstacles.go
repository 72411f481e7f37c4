package dynamic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// An auditor finds the nodes that may run at other sizes, and give wrong results there.
type auditor struct {
	*tracker
	guessed map[*graph.Value]bool        // see repairer; here also all that follows from them
	lostAt  map[*graph.Value]*graph.Node // for a value without a freed dim, the node that picked from one
	picked  map[sym.Expr]map[int64]bool  // the fixed positions that have been read along each dim
}

// findDoubts follows each freed dim through the model, and returns the nodes at which it is not treated evenly.
func findDoubts(e *edit.Editor, s *sizes, guessed map[*graph.Value]bool) (notes []Note) {
	a := &auditor{newTracker(e, s), guessed, map[*graph.Value]*graph.Node{}, map[sym.Expr]map[int64]bool{}}
	for _, n := range inOrder(e.Model.Graph()) {
		a.note(n)
		if doubt := a.doubt(n); doubt != "" {
			notes = append(notes, noteAt(n, doubt))
		}
		a.propagate(n)
	}
	if notes == nil {
		return a.doubtOutputs()
	}
	return notes
}

// propagate hands on what is known of n's inputs. A dim whose place was guessed is confirmed by meeting one that was not.
func (a *auditor) propagate(n *graph.Node) {
	var end *graph.Node
	guessed, sure := false, false
	for _, v := range query.Reads(n) {
		if !a.anyGrows(v) {
			end = cmp.Or(end, a.lostAt[v])
			continue
		}
		guessed, sure = guessed || a.guessed[v], sure || !a.guessed[v]
		if ops.IsGather(n) || n.Is("Slice") {
			end = n
		}
	}
	for _, v := range n.Outputs() {
		if a.anyGrows(v) {
			a.guessed[v] = a.guessed[v] || guessed && !sure
		} else if v != nil && !n.Is("Shape", "Size") {
			a.lostAt[v] = end
		}
	}
}

// doubtOutputs finds where a freed dim is picked from, on the way to an output that has its old size back.
func (a *auditor) doubtOutputs() (notes []Note) {
	for _, v := range a.Model.Graph().Outputs() {
		hasOldSize := func(name string) bool {
			f := a.freed[name]
			return f.old > 1 && f.axis == 0 && a.Facts.Of(v).Dim(0).Is(f.old)
		}
		if n := a.lostAt[v]; n != nil && slices.ContainsFunc(a.names(), hasOldSize) {
			notes = append(notes, noteAt(n, "its result keeps the old size, and so does the output "+v.Name()))
		}
	}
	return notes
}

func (a *auditor) doubt(n *graph.Node) string {
	switch {
	case n.Is("Loop", "Scan"):
		return a.doubtIterations(n)
	case n.Is("Shape", "Size", "CastLike") || n.Callee() != nil || !slices.ContainsFunc(query.Reads(n), a.anyGrows):
		return ""
	case !shape.Knows(n):
		return "nothing is known of this operator, so it cannot be shown to take other sizes"
	case n.Is("Reshape"):
		return a.doubtReshape(n)
	case len(n.Subgraphs()) > 0 || ops.IsReshape(n):
		return ""
	}
	return cmp.Or(a.doubtTies(n), a.doubtVendorOperands(n), a.doubtPositions(n), a.doubtMixing(n))
}

// doubtReshape serves a target that also has another open dim written in, which hides the conflict from inference.
func (a *auditor) doubtReshape(n *graph.Node) string {
	have, want := a.Facts.Of(n.Input(0)).Count(), a.Facts.Of(n.Output(0)).Count()
	if want.IsInt() && a.grown(have) != a.grown(want) {
		return fmt.Sprintf("it turns %s elements into %s", shape.DimOf(have), want)
	}
	return ""
}

func (a *auditor) doubtTies(n *graph.Node) string {
	for _, t := range tiesOf(a.Facts, n) {
		lead := a.leader(t)
		for i, d := range t.dims(a.Facts) {
			v := n.Input(t.members[i].slot)
			if l := a.layoutOf(v, t.members[i].axis); lead == nil {
				break
			} else if a.lags(d, lead, t.broadcasts) {
				return fmt.Sprintf("%q keeps the old size where another input has %s", v.Name(), lead.dim())
			} else if d == lead.dim() && len(l) > 1 && len(lead) > 1 && !slices.Equal(l, lead) {
				return fmt.Sprintf("its inputs have the parts of %s in different orders", d)
			}
		}
	}
	return ""
}

// remedy names an axis of the model's inputs that n needs to be freed too, as that of a state often is. It may be "".
func (t *tracker) remedy(n *graph.Node) string {
	for _, tie := range tiesOf(t.Facts, n) {
		lead := t.leader(tie)
		for i, d := range tie.dims(t.Facts) {
			v, axis := n.Input(tie.members[i].slot), tie.members[i].axis
			if lead != nil && isPlain(lead.dim()) && t.lags(d, lead, tie.broadcasts) && slices.Contains(query.RequiredInputs(t.Model), v) {
				return fmt.Sprintf("; add --dynamic %s:%d=%s", v.Name(), axis, lead.dim())
			}
		}
	}
	return ""
}

// doubtVendorOperands serves operators whose ties are not all known, and whose inference checks little.
func (a *auditor) doubtVendorOperands(n *graph.Node) string {
	if n.Domain() == "" || strings.Contains(n.Op(), "MatMul") || strings.Contains(n.Op(), "Conv") {
		return ""
	}
	for axis, d := range a.Dims(n.Input(0)) {
		for _, v := range n.Inputs() {
			if a.grows(d) && a.Rank(v) == a.Rank(n.Input(0)) && a.Rank(v) > 2 && a.lags(a.Dims(v)[axis], layout{d}, true) && !a.Facts.Of(v).IsConstant() {
				return fmt.Sprintf("%q keeps the old size where another input has %s", v.Name(), d)
			}
		}
	}
	return ""
}

// doubtPositions serves the nodes that address a freed axis by numbers.
func (a *auditor) doubtPositions(n *graph.Node) string {
	x := n.Input(0)
	if n.Is("RoiAlign") && a.grows(a.Facts.Of(x).Dim(0)) && a.Facts.Of(n.Input(2)).IsConstant() {
		return "its batch indices are constant"
	} else if !n.Is("Slice") && !ops.IsGather(n) && !ops.IsScatter(n) {
		return ""
	}
	for _, axis := range a.axesOfWork(n, 0) {
		d, flattened := a.Dims(x)[axis], len(a.layoutOf(x, axis)) > 1
		if !a.grows(d) || a.follows(n.Input(1), d) || n.Is("Slice") && (!a.mixes(n, 0, axis) || slices.ContainsFunc(n.Inputs()[1:], a.tellsSize)) {
			continue
		}
		positions, fixed := a.fixedPositions(n, axis)
		switch fromEnd := fixed && len(positions) > 0 && slices.Max(positions) < 0; {
		case flattened && (!n.Is("Slice") || a.holdsRows(d)):
			return "it picks from a flattened axis, at positions that do not follow the new dim"
		case !fixed:
		case a.holdsRows(d) && !fromEnd:
			return fmt.Sprintf("it picks fixed positions of %s, and so misses the others", d)
		case !n.Is("Slice") && len(slices.Compact(slices.Sorted(slices.Values(positions)))) > 2:
			return fmt.Sprintf("it has a list of positions along %s that was made for the old size", d)
		case a.exhausts(d, positions):
			return fmt.Sprintf("the graph has a node for each old position of %s, as when a loop is unrolled", d)
		}
	}
	return ""
}

// fixedPositions returns those that n reads along an axis, if they are the same at every size.
// One that is counted from the end is negative.
func (a *auditor) fixedPositions(n *graph.Node, axis int) (positions []int64, fixed bool) {
	x := n.Input(0)
	if !n.Is("Slice") {
		if positions, fixed = a.Facts.Ints(n.Input(1)); !fixed || !n.Is("GatherND", "ScatterND") {
			return positions, fixed
		}
		var own []int64
		axes := a.axesOfWork(n, 0)
		for index := range slices.Chunk(positions, len(axes)) {
			own = append(own, index[min(axis-axes[0], len(index)-1)])
		}
		return own, true
	}
	s, err := ops.SliceOf(n, a.Facts, a.Rank(x))
	i := slices.Index(s.Axes, axis)
	if err != nil || i < 0 {
		return nil, false
	}
	d := a.Dims(x)[axis]
	kept := ops.Clamp(s.Starts[i], s.Ends[i], s.Steps[i], a.old(d))
	if kept.Len != ops.Clamp(s.Starts[i], s.Ends[i], s.Steps[i], a.grown(d)).Len || kept.Len > 1<<20 {
		return nil, false
	}
	if s.Starts[i] < 0 {
		kept.Start -= a.old(d)
	}
	for k := range kept.Len {
		positions = append(positions, kept.Start+k*kept.Step)
	}
	return positions, true
}

// exhausts adds positions to those that are read along d, and reports whether that completes the old ones.
func (a *auditor) exhausts(d sym.Expr, positions []int64) bool {
	if a.picked[d] == nil {
		a.picked[d] = map[int64]bool{}
	}
	size, had := max(a.old(d), 1), len(a.picked[d])
	for _, at := range positions {
		a.picked[d][(at+size)%size] = true
	}
	return int64(had) < size && int64(len(a.picked[d])) >= size && (size > 1 || slices.Min(positions) >= 0)
}

// doubtMixing serves dims that were 1. A repair can put those in a wrong place, and the model need not show
// what it would do with several positions. Where the model itself gives the dim an axis, it is taken at its word.
func (a *auditor) doubtMixing(n *graph.Node) string {
	for slot, x := range n.Inputs() {
		for axis, d := range a.Dims(x) {
			if !a.wasOne(d) {
				continue
			}
			trusted := isPlain(d) && !a.guessed[x] || !a.holdsRows(d) && len(a.layoutOf(x, axis)) == 1 && !a.guessed[x] ||
				slot == 0 && n.Is("Gather", "GatherND", "ScatterND") && a.follows(n.Input(1), d) || n.Is("NonZero", "Compress")
			if !trusted && a.mixes(n, slot, axis) {
				return fmt.Sprintf("it works across an axis of %s, and would mix what belongs apart", d)
			}
		}
	}
	for _, name := range a.names() {
		twice := func(v *graph.Value) bool { return a.countOf(v, name) > 1 }
		if a.freed[name].old == 1 && slices.ContainsFunc(n.Outputs(), twice) && !slices.ContainsFunc(n.Inputs(), twice) {
			return fmt.Sprintf("it pairs each position of %s with each other, which an export at size 1 says nothing about", name)
		}
	}
	return ""
}

func (a *auditor) doubtIterations(n *graph.Node) string {
	for _, s := range statesOf(n) {
		now, _ := all(a.Dims(s.inner), a.grown)
		if next, known := all(a.Dims(s.next), a.grown); n.Is("Scan") && known && now != nil && !slices.Equal(now, next) {
			return fmt.Sprintf("its state %q would change its shape", n.Input(s.slot).Name())
		}
	}
	d, found := a.steppedDim(n)
	if !found {
		return ""
	}
	behind, _ := query.Ancestry([]*graph.Value{n.Input(0), n.Attr("body").Graph().Outputs()[0]}, nil)
	for v := range behind {
		if a.tellsSize(v) || v.IsInput() && v.Graph().Owner() == nil && v.Constant() == nil {
			return ""
		}
	}
	return fmt.Sprintf("it goes through %s, but its number of trips does not follow that", d)
}
