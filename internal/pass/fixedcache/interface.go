package fixedcache

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The dims of a prepared model.
const (
	pastDim   = "past"
	tokensDim = "tokens"
	keysDim   = pastDim + " + " + tokensDim
)

// An Interface says what the original's inputs and outputs are for.
type Interface struct {
	Tokens, Logits string
	Masks          []string // all ones, with an element for each key
	Positions      []string // the position of each token
	Caches         []Cache
	Vocabulary     int64
}

// A Cache is an input that comes back as an output with the new tokens' entries appended.
type Cache struct {
	Input, Output string
	Elem          tensorvalue.Type
	Shape         []int64 // with the context along Axis
	Axis          int
}

// find fills in the inputs, and declares each dim as a number, or in terms of pastDim and tokensDim.
func (f *Interface) find(m *graph.Model, given map[string]int64) error {
	g := m.Graph()
	known := facts.DimNames(m)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return optionf("%s", suggest.Unknown("dim", name, known))
		}
	}
	for _, v := range slices.Clone(g.Inputs()) {
		if !v.IsUsed() {
			g.RemoveInput(v)
		} else if t := v.Type(); t.Kind != graph.TensorKind || !t.Ranked {
			return fmt.Errorf("input %q is no tensor of a known rank", v.Name())
		}
	}
	caches := slices.DeleteFunc(slices.Clone(g.Inputs()), func(v *graph.Value) bool { return !isAppendedTo(v) })
	if len(caches) == 0 {
		return errors.New("no input is a cache that grows and comes back as an output; export it with its past, as in optimum's task text-generation-with-past")
	}
	tokens, err := tokensOf(g, caches)
	if err != nil {
		return err
	}
	f.Tokens = tokens.Name()
	n := namer{given: given, batch: query.DimName(tokens.Type().Shape[0]), tokens: query.DimName(tokens.Type().Shape[1])}
	for _, v := range g.Inputs() {
		if v != tokens && !slices.Contains(caches, v) && v.Type().Elem.IsFloat() {
			n.fixed = append(n.fixed, v.Type().Shape...)
		}
	}
	for _, v := range g.Inputs() {
		if err := f.declare(v, slices.Contains(caches, v), n); err != nil {
			return err
		}
	}
	g.ClearValueInfo()
	for _, v := range g.Outputs() {
		if !v.IsInput() {
			v.SetType(graph.Type{Kind: graph.TensorKind, Elem: v.Type().Elem})
		}
	}
	return nil
}

// A namer knows what the names of the original's dims stand for.
type namer struct {
	given         map[string]int64
	batch, tokens string
	fixed         []graph.Dim // of the inputs that an encoder gives
}

func (f *Interface) declare(v *graph.Value, isCache bool, n namer) error {
	t, name := v.Type(), strings.ToLower(v.Name())
	dims, last := slices.Clone(t.Shape), len(t.Shape)-1
	axis, growing := last, ""
	switch {
	case v.Name() == f.Tokens:
		growing = tokensDim
	case isCache:
		if axis, growing = n.cacheAxis(dims), pastDim; axis < 0 {
			return optionf("the cache %q is %s, and only the dim that grows may stay open; give the others a size at batch 1, as in --dim \"%s=N\"", v.Name(), t, n.firstOpen(dims))
		}
		f.Caches = append(f.Caches, Cache{Input: v.Name(), Elem: t.Elem, Axis: axis})
	case t.Elem.IsInteger() && strings.Contains(name, "position"):
		f.Positions, growing = append(f.Positions, v.Name()), tokensDim
	case last == 1 && IsMask(name) && n.isOwn(name, dims[1]):
		f.Masks, growing = append(f.Masks, v.Name()), keysDim
	case t.Elem.IsInteger() && last < 1 && !IsMask(name):
		return fmt.Errorf("input %q may count the steps, and then one number cannot serve several tokens; "+
			"if it is the token's position, rename it to cache_position, and otherwise make it constant", v.Name())
	}
	for i, d := range dims {
		size, given := n.given[d.Name()]
		_, fixed := d.Size()
		switch {
		case i == axis && growing != "":
			if given {
				return optionf("the dim %q grows with the text; set it with --context and --prefill", d.Name())
			}
			dims[i] = graph.Named(growing)
		case fixed:
		case n.isBatch(i, d):
			if given && size != 1 {
				return optionf("the dim %q is the batch, which is 1", d.Name())
			}
			dims[i] = graph.Fixed(1)
		case given:
			dims[i] = graph.Fixed(size)
		case query.IsNameless(d) || d.Name() == n.tokens:
			return fmt.Errorf("input %q is %s, and it is not known what to feed it at each step", v.Name(), t)
		default:
			return optionf("input %q is %s; give it a size with --dim %s=N", v.Name(), t, d.Name())
		}
	}
	v.SetType(graph.TensorType(t.Elem, dims...))
	return nil
}

// IsMask reports whether an input's name says that it is one.
func IsMask(name string) bool { return strings.Contains(strings.ToLower(name), "mask") }

// isBatch takes an open first dim for the batch, unless its name is a phrase such as "batch x heads".
func (n namer) isBatch(axis int, d graph.Dim) bool {
	_, given := n.given[d.Name()]
	return n.batch != "" && d.Name() == n.batch || axis == 0 && !given && !strings.ContainsAny(d.Name(), " *")
}

// isOwn tells the decoder's mask from the encoder's, by its name and its length.
func (n namer) isOwn(name string, length graph.Dim) bool {
	_, fixed := length.Size()
	shared := query.DimName(length) != "" && slices.Contains(n.fixed, length)
	return !fixed && !shared && !strings.Contains(name, "encoder") && !strings.Contains(name, "cross")
}

// cacheAxis returns the one axis that may grow, or -1.
func (n namer) cacheAxis(dims []graph.Dim) int {
	var open, unsized []int
	for i, d := range dims {
		if _, fixed := d.Size(); !fixed && !n.isBatch(i, d) {
			open = append(open, i)
			if _, given := n.given[d.Name()]; !given {
				unsized = append(unsized, i)
			}
		}
	}
	for _, axes := range [][]int{unsized, open} {
		if len(axes) == 1 {
			return axes[0]
		}
	}
	return -1
}

// firstOpen names the first dim that has no size and is not the batch.
func (n namer) firstOpen(dims []graph.Dim) string {
	for i, d := range dims {
		if _, given := n.given[d.Name()]; query.DimName(d) != "" && !given && !n.isBatch(i, d) {
			return d.Name()
		}
	}
	return "NAME"
}

// carries reports whether a node hands the elements of an input on, unchanged but for their type.
func carries(n *graph.Node, input int) bool {
	return n.Is("Concat") || input == 0 && (ops.Moves(n) || ops.IsCast(n))
}

// reaches reports whether the elements of v are carried to a use for which found is true.
func reaches(v *graph.Value, found func(graph.Use) bool) bool {
	seen := map[*graph.Node]bool{}
	for pending := []*graph.Value{v}; len(pending) > 0; pending = pending[1:] {
		if pending[0] == nil {
			continue
		}
		for _, use := range pending[0].Uses() {
			if found(use) {
				return true
			} else if carries(use.Node, use.Index) && !seen[use.Node] {
				seen[use.Node], pending = true, append(pending, use.Node.Outputs()...)
			}
		}
	}
	return false
}

// isAppendedTo reports whether an input of an open size passes through a Concat on its way to an output.
func isAppendedTo(v *graph.Value) bool {
	if _, static := v.Type().Static(); static || len(v.Type().Shape) < 3 {
		return false
	}
	isOutput := func(v *graph.Value) bool { return v != nil && v.IsOutput() }
	leaves := func(use graph.Use) bool {
		return carries(use.Node, use.Index) && slices.ContainsFunc(use.Node.Outputs(), isOutput)
	}
	return reaches(v, func(use graph.Use) bool {
		return use.Node.Is("Concat") && (leaves(use) || reaches(use.Node.Output(0), leaves))
	})
}

// tokensOf returns the input that picks rows of the embedding table.
func tokensOf(g *graph.Graph, caches []*graph.Value) (*graph.Value, error) {
	var found []*graph.Value
	for _, v := range g.Inputs() {
		if t := v.Type(); !t.Elem.IsInteger() || len(t.Shape) != 2 || slices.Contains(caches, v) {
			continue
		}
		if strings.HasSuffix(v.Name(), TokensName) {
			return v, nil
		}
		looksUp := func(use graph.Use) bool { return use.Index == 1 && strings.HasPrefix(use.Node.Op(), "Gather") }
		if !strings.Contains(strings.ToLower(v.Name()), "position") && reaches(v, looksUp) {
			found = append(found, v)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("it is not clear which input takes the tokens, as integers of the shape [batch, tokens]; name it %s with `onnxtool edit --rename`", TokensName)
	}
	return found[0], nil
}
