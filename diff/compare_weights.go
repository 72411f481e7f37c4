package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A weightPair is a constant and what became of it, which counts once however many nodes read it.
type weightPair struct {
	before *graph.Value
	after  uint64
}

func (r *reporter) compareWeights(a, b operand) {
	key, unread := weightPair{a.value, b.weight.hash}, a.weight.missing || b.weight.missing
	if r.seen[key] || a.weight.hash == b.weight.hash && !unread {
		return
	}
	r.seen[key] = true
	if unread && tensors.TypeOf(a.weight.Tensor).Equal(tensors.TypeOf(b.weight.Tensor)) {
		r.UnreadWeights++
		return
	}
	message, distance, err := describeWeights(a.weight, b.weight)
	r.err = cmp.Or(r.err, err)
	c := Change{Kind: Weight, Where: "weight " + a.String(), Message: message, Distance: distance}
	c.A, c.B = readersOf(a.value), readersOf(b.value)
	if a.value.Name() != b.value.Name() {
		c.Where += " (now " + b.String() + ")"
	}
	r.Changes = append(r.Changes, c)
}

func readersOf(v *graph.Value) (nodes []*graph.Node) {
	for _, use := range v.Uses() {
		nodes = append(nodes, use.Node)
	}
	return slices.Compact(nodes)
}

// compareUnused reports the constants that nothing reads and only one side has.
func (r *reporter) compareUnused() {
	as, bs := r.a.unused(), r.b.unused()
	surplus := map[uint64]int{}
	for _, a := range as {
		surplus[a.weight.hash]++
	}
	for _, b := range bs {
		if surplus[b.weight.hash]--; surplus[b.weight.hash] < 0 {
			r.add(Added, "weight "+b.String(), "an unused "+tensorText(b.weight.Tensor)+" is added")
		}
	}
	for _, a := range as {
		if surplus[a.weight.hash]--; surplus[a.weight.hash] >= 0 {
			r.add(Removed, "weight "+a.String(), "an unused "+tensorText(a.weight.Tensor)+" is removed")
		}
	}
}

func (s *side) unused() (list []operand) {
	for g := range s.model.Graphs() {
		for v := range g.Values() {
			if o := s.operand(v); o.weight != nil && len(v.Uses()) == 0 && !v.IsOutput() && !s.reported[g.Function()] {
				list = append(list, o)
			}
		}
	}
	return list
}

// describeWeights says how two weights differ.
func describeWeights(a, b *weight) (message string, d *Distance, err error) {
	before, after := tensorText(a.Tensor), tensorText(b.Tensor)
	if before != after {
		message = before + " becomes " + after
	}
	isReal := func(w *weight) bool { return !w.missing && w.Type() != tensorvalue.String && !w.Type().IsComplex() }
	if slices.Equal(a.Shape(), b.Shape()) && isReal(a) && isReal(b) {
		if d, err = distance(a.Tensor, b.Tensor); err != nil {
			return "", nil, err
		}
	}
	switch {
	case message == "" && d == nil:
		return before + " has other elements", nil, nil
	case message == "" && d.Differing == 0:
		return before + " has other bits, such as the sign of a zero", d, nil
	case d == nil || d.Differing == 0 || before != tensors.TypeOf(a.Tensor).String():
		return message, d, nil
	case message == "":
		message = before
	}
	return fmt.Sprintf("%s: %d of %d elements differ, by up to %.3g (cosine %.6f)", message, d.Differing, d.Elements, d.MaxError, d.Cosine), d, nil
}
