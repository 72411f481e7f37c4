package precision

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A pin holds a node in its type.
type pin struct {
	reason string
	// deep says that the size or the last digits of its inputs matter, so that the nodes which lead to it from a layer stay too.
	deep bool
}

const (
	countsReason = "it computes sizes, positions or other integers"
	authorReason = "the model casts it to float32"
	zeroReason   = "it depends on numbers or differences close to zero"
	stepReason   = "rounding could tip a comparison or shift an angle"
)

func (a *analysis) rangeReason(e estimate) string {
	switch {
	case e.has(large) && e.has(counted):
		return countsReason
	case e.has(large):
		return fmt.Sprintf("its values may overflow %v", a.to)
	case e.has(small):
		return fmt.Sprintf("its values may vanish in %v", a.to)
	}
	return zeroReason
}

func (a *analysis) pin(n *graph.Node, p pin) {
	if old := &a.pins[n.ID()]; p.reason != "" && (old.reason == "" || p.deep && !old.deep) {
		*old = pin{cmp.Or(old.reason, p.reason), p.deep}
		a.pending = append(a.pending, n)
	}
}

// pinFor returns why the node itself must stay, if it must.
func (a *analysis) pinFor(n *graph.Node) pin {
	if n.Is("Shape", "Size") {
		return pin{}
	}
	deep := a.showsScale(n)
	for i, v := range n.Inputs() {
		if v == nil || a.isDiscrete(v) || a.role(n, i) != Unconverted {
			continue
		}
		if e := a.of(v); e.has(large|spiked) || e.has(small) && !a.isBias(n, i) {
			return pin{a.rangeReason(e), deep}
		}
		if p := a.pinForUse(n, i); p.reason != "" {
			return p
		}
	}
	for _, v := range n.Outputs() {
		if e := a.of(v); e.has(outOfRange) && !a.isDiscrete(v) {
			return pin{a.rangeReason(e), deep}
		}
	}
	switch {
	case ops.Normalizes(n) && a.fits[n.Input(0)] && !a.isAuthored(n): // an epsilon that has followed a factor is as small as the variance needs
	case slices.ContainsFunc(n.Attrs(), func(attribute *graph.Attribute) bool { return a.isMisfit(n, attribute) }):
		return pin{reason: fmt.Sprintf("an attribute does not fit %v", a.to)}
	case n.Is("BatchNormalization") && a.of(n.Input(4)).has(floored) && ops.Float(n, "epsilon") < float32(a.least*100):
		return pin{reason: zeroReason}
	case a.isAuthored(n):
		return pin{reason: authorReason}
	}
	return pin{}
}

// showsScale reports a node that, if it meets a number out of the range, suggests that its other inputs are out of it too.
func (a *analysis) showsScale(n *graph.Node) bool {
	if n.Is("Mul") && a.anyHas(n.Inputs(), counted) { // by a mask, most often
		return false
	}
	if n.Is("Mul", "Div") && !a.anyHas(n.Outputs(), large) { // it brings down what may be large
		return slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return a.of(v).reach() > a.largest && a.of(v).has(varies) })
	}
	return n.Is("Mul", "Div", "Pow", "Sub", "Clip", "Min", "Max", "BatchNormalization") || a.decides(n)
}

// pinForUse returns why a node needs more of an input than 16 bits give, though it is within the range.
func (a *analysis) pinForUse(n *graph.Node, i int) pin {
	v := n.Input(i)
	switch e := a.of(v); {
	case ops.IsRounding(n), n.Is("Mod", "Range", "AffineGrid"), n.Is("OneHot") && i < 2, ops.IsCast(n) && i == 0 && a.elem(n.Output(0)).IsInteger():
		return pin{countsReason, true}
	case n.Is("Resize", "Upsample") && i > 0:
		a.demand(v, pin{reason: countsReason})
	case e.has(floored) && (isSensitive(n, i) || a.decides(n) || n.Is("Mul") && !a.anyHas(n.Inputs(), learned)),
		n.Is("Log") && v.Producer().Is("Softmax", "Sigmoid", "Exp", "Softplus"):
		return pin{zeroReason, true}
	case n.Is("Pow") && i == 0 && !e.has(varies) && (a.isNearOne(e.low) || a.isNearOne(e.high)):
		return pin{reason: zeroReason}
	case (a.decides(n) || n.Is("Sin", "Cos", "Tan")) && !a.anyIsSmooth(n.Inputs()):
		return pin{reason: stepReason}
	case isAttentionMask(n, i) && isGiven(v):
		return pin{reason: a.rangeReason(ordinary(large))}
	}
	return pin{}
}

// isSensitive reports an input near whose zero, or other pole, the results change without bound.
func isSensitive(n *graph.Node, i int) bool {
	return i == 0 && n.Is("Reciprocal", "Log", "ReduceLogSum", "Pow", "Atanh") || i == 1 && n.Is("Div")
}

// decides reports a node whose results jump as its inputs change.
func (a *analysis) decides(n *graph.Node) bool {
	return n.Is("Sign", "Hardmax", "TopK", "Unique", "ThresholdedRelu", "Shrink") || a.isDiscrete(n.Output(0)) && !ops.IsQuantize(n)
}

// anyIsSmooth reports a result of layers, which the rounding of their weights has changed in any case.
func (a *analysis) anyIsSmooth(values []*graph.Value) bool {
	return slices.ContainsFunc(values, func(v *graph.Value) bool { return a.of(v).traits&(learned|counted) == learned })
}

// isAuthored reports a node within a stretch that the author cast to float32. The Casts follow their readers.
func (a *analysis) isAuthored(n *graph.Node) bool {
	if ops.IsCast(n) {
		return false
	}
	return a.anyHas(n.Inputs(), widened) || a.anyHas(n.Inputs(), stated) && (a.anyHas(n.Outputs(), stated) || n.Is("Mul", "Div"))
}

// pinSources goes backwards from the pinned nodes.
func (a *analysis) pinSources() {
	for len(a.pending) > 0 {
		n := a.pending[len(a.pending)-1]
		a.pending = a.pending[:len(a.pending)-1]
		for i, v := range n.Inputs() {
			if !n.Is("CastLike") || i == 0 {
				a.demand(v, a.pins[n.ID()])
			}
		}
	}
}

// demand pins the source of a value that a pinned node reads, unless rounding it is no worse than what layers did before.
func (a *analysis) demand(v *graph.Value, p pin) {
	if v == nil || a.isDiscrete(v) {
		return
	}
	n, e := v.Producer(), a.of(v)
	fearsSize := p.reason == a.rangeReason(ordinary(large)) || p.reason == a.rangeReason(ordinary(small))
	if fearsSize && a.fits[v] && !e.has(outOfRange|floored|counted|whole|authored) {
		return
	}
	isLater := n != nil && (isProduct(n) || a.isLayer(n)) && a.anyHas(n.Inputs(), learned)
	isEmbedding := ops.Moves(n) && a.isLayer(n) && p.reason != countsReason
	leads := p.deep && len(v.Uses()) == 1 && !isLater && !isEmbedding
	if e.has(learned) && !e.has(outOfRange|floored|counted|whole|authored) && !leads {
		return
	}
	if port := a.source(v); port != nil && !port.demanded {
		port.kept, port.demanded = true, true
		for _, sender := range port.senders {
			a.demand(sender, p)
		}
	} else if port == nil && n != nil {
		a.pin(n, pin{p.reason, p.deep && !n.Is("Sigmoid", "Softmax") && !ops.IsNormalization(n)})
	}
}
