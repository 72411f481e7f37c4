package diff

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
)

// interfacePairs matches the models' inputs, and their outputs.
func interfacePairs(a, b *side) []pair {
	first, second := a.ports[a.model.Graph()], b.ports[b.model.Graph()]
	return append(portPairs(first.outputs, second.outputs), portPairs(first.inputs, second.inputs)...)
}

// portPairs matches by name, and takes the rest to be renamed if they line up.
func portPairs(as, bs []*vertex) (pairs []pair) {
	pairs = make([]pair, 0, len(as))
	for len(as) > 0 && len(bs) > 0 && as[0].value.Name() == bs[0].value.Name() {
		pairs, as, bs = append(pairs, pair{as[0], bs[0]}), as[1:], bs[1:]
	}
	byName, taken := map[string][]*vertex{}, map[*vertex]bool{}
	for _, b := range bs {
		byName[b.value.Name()] = append(byName[b.value.Name()], b)
	}
	var restA []*vertex
	for _, a := range as {
		if name := a.value.Name(); len(byName[name]) > 0 {
			b := byName[name][0]
			pairs, byName[name], taken[b] = append(pairs, pair{a, b}), byName[name][1:], true
		} else {
			restA = append(restA, a)
		}
	}
	restB := slices.DeleteFunc(slices.Clone(bs), func(b *vertex) bool { return taken[b] })
	for i := range min(len(restA), len(restB)) {
		if len(restA) == len(restB) || restA[i].value.Type().Equal(restB[i].value.Type()) {
			pairs = append(pairs, pair{restA[i], restB[i]})
		}
	}
	return pairs
}

// compareInterface reports on the models' inputs, or on their outputs.
func (r *reporter) compareInterface(role string, as, bs []*vertex) {
	var order []int
	for _, x := range as {
		where, a := fmt.Sprintf("%s %q", role, x.value.Name()), x.value
		first := len(r.Changes)
		if x.twin == nil {
			r.add(Interface, where, "removed ("+a.Type().String()+")")
			r.concern(first, a, nil)
			continue
		}
		b := x.twin.value
		order = append(order, x.twin.position)
		if a.Name() != b.Name() {
			r.add(Interface, where, "renamed to "+strconv.Quote(b.Name()))
		}
		if !a.Type().Equal(b.Type()) {
			r.compareText(Interface, where, a.Type().String(), b.Type().String())
		}
		if !sameNotes(a, b) {
			r.compareText(Metadata, "doc string of "+where, strconv.Quote(a.Doc()), strconv.Quote(b.Doc()))
			r.compareProperties(" of "+where, a.Metadata(), b.Metadata())
		}
		if !x.isOutput {
			r.compareDefaults(where, x)
		}
		r.concern(first, a, b)
	}
	for _, y := range bs {
		if y.twin == nil {
			r.add(Interface, fmt.Sprintf("%s %q", role, y.value.Name()), "added ("+y.value.Type().String()+")")
			r.concern(len(r.Changes)-1, nil, y.value)
		}
	}
	if !slices.IsSorted(order) {
		name := func(x *vertex) string { return x.value.Name() }
		r.add(Interface, "order of "+role+"s", becomes(listText(as, name), listText(bs, name)))
	}
}

// concern names the input or output that the changes from first on are about.
func (r *reporter) concern(first int, a, b *graph.Value) {
	for i := first; i < len(r.Changes); i++ {
		r.Changes[i].ValueA, r.Changes[i].ValueB = a, b
	}
}

func (r *reporter) compareDefaults(where string, input *vertex) {
	a := operand{value: input.value, weight: r.a.weights[input.value.ID()]}
	b := operand{value: input.twin.value, weight: r.b.weights[input.twin.value.ID()]}
	switch {
	case a.weight != nil && b.weight != nil:
		r.compareWeights(a, b)
	case a.weight != nil:
		r.add(Interface, where, "loses its default")
	case b.weight != nil:
		r.add(Interface, where, "gains a default")
	}
}

// arityChanges says how the ports of two subgraphs or functions differ in number.
func arityChanges(a, b *ports) (messages []string) {
	for _, c := range []struct {
		role          string
		before, after int
	}{{"inputs", len(a.inputs), len(b.inputs)}, {"outputs", len(a.outputs), len(b.outputs)}} {
		if c.before != c.after {
			messages = append(messages, fmt.Sprintf("the number of %s, %d, becomes %d", c.role, c.before, c.after))
		}
	}
	return messages
}
