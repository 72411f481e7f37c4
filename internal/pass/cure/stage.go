package cure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/cost"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/console"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxFreeRows is the greatest bound to which a length is padded unasked. Beyond it, most rows would be spare.
const maxFreeRows = 4096

// PadRows gives fixed shapes to the nodes of a case that have MACs, where the graph bounds their length.
var PadRows = &Cure{
	Rule: edit.Rule{Name: "pad-rows", Doc: "pad a length that depends on the data to its bound before the layers that work on it, and cut it back after them"},
	Whole: func(e *edit.Editor, c Case) (o Outcome, declined error) {
		var padded []string
		for _, n := range c.Nodes {
			v, length := varyingInput(e, n)
			if v == nil {
				continue
			}
			most, bounded := NewLengths(e, c.Caps).Most(length)
			if !bounded || most < 1 || most > maxFreeRows {
				continue
			}
			s, err := newStage(e, n, length, most)
			if err != nil {
				declined = cmp.Or(declined, err)
				continue
			}
			padded = append(padded, fmt.Sprintf("%s (%d)", v.Name(), most))
			if err := s.pad(v.Name()); err != nil {
				return o, err
			}
			o.Count++
		}
		if o.Count == 0 {
			return o, declined
		}
		o.Notes = []string{"these layers now always work at the greatest length that the graph or a cap allows, from " + console.JoinUpTo(padded, 3)}
		return o, nil
	},
}

// varyingInput returns the input of a node with MACs that has a length which depends on the data, and that length.
func varyingInput(e *edit.Editor, n *graph.Node) (*graph.Value, sym.Expr) {
	if n.Removed() || n.Graph().Owner() != nil || cost.MACs(n, e.Facts).IsInt() {
		return nil, sym.Expr{}
	}
	for _, v := range n.Inputs() {
		if length := varyingDim(e, v); len(length.Names()) > 0 {
			return v, length
		}
	}
	return nil, sym.Expr{}
}

// varyingDim returns the first dim of v that depends on the data, or the unknown expression.
func varyingDim(e *edit.Editor, v *graph.Value) sym.Expr {
	if i := slices.IndexFunc(e.Dims(v), func(d sym.Expr) bool { return !e.Facts.Resolved(d) }); i >= 0 {
		return e.Dims(v)[i]
	}
	return sym.Expr{}
}

// A stage is a run of nodes that can work at a fixed length, while those around it keep the true one.
type stage struct {
	padding
	nodes   []*graph.Node // in order
	has     map[*graph.Node]bool
	counted *graph.Value // which has just that length, and is there before it
}

// newStage finds the nodes with MACs at a length, from the first on, with what lies between them.
func newStage(e *edit.Editor, first *graph.Node, length sym.Expr, size int64) (*stage, error) {
	s := &stage{padding: padding{e: e, length: length, size: size, dims: map[*graph.Value][]sym.Expr{}}, has: map[*graph.Node]bool{}}
	if first.Opset() < 11 {
		return nil, errors.New("it needs opset 11")
	} else if !s.accepts(first) {
		return nil, fmt.Errorf("%s at %s would mix spare elements with true ones, or has another size that is not fixed", first.Op(), labelOf(first))
	}
	if s.counted = s.withLength(first); s.counted == nil {
		return nil, fmt.Errorf("nothing before %s has just that length", labelOf(first))
	} else if n := s.counted.Producer(); ops.IsDequantize(n) && s.accepts(n) {
		s.counted = n.Input(0)
	}
	s.grow(first)
	s.trim()
	s.guards = nil
	for n := range e.Model.Graph().Nodes() {
		if s.has[n] {
			s.nodes = append(s.nodes, n)
			s.admit(n)
			for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
				if s.isPadded(v) {
					s.dims[v] = e.Dims(v)
				}
			}
		}
	}
	return s, nil
}

// withLength returns the latest value that has just the length, of those that the nodes up to one read; or nil.
func (s *stage) withLength(last *graph.Node) (found *graph.Value) {
	for n := range s.e.Model.Graph().Nodes() {
		for _, v := range n.Inputs() {
			if slices.Contains(s.e.Dims(v), s.length) {
				found = v
			}
		}
		if n == last {
			break
		}
	}
	return found
}

// accepts reports whether n has fixed shapes at the fixed length, and keeps the true elements as they are.
func (s *stage) accepts(n *graph.Node) bool {
	for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
		sizes, fixed := s.allAt(s.e.Dims(v), s.size)
		_, counted := s.allAt(s.e.Facts.Of(v).Elements, s.size)
		if v != nil && (!fixed || s.e.Rank(v) < 0 || s.isPadded(v) && (slices.Min(sizes) < 1 || !s.isRising(v)) || s.holdsLength(v) && !counted) {
			return false
		}
	}
	return slices.ContainsFunc(n.Inputs(), s.isPadded) && !n.Is("Shape", "Size", "ScatterND") && !ops.IsRandom(n) &&
		(!slices.ContainsFunc(n.Inputs(), s.holdsLength) || n.Is("Reshape", "Expand", "Slice") && s.readsLengthAsShape(n)) && s.admit(n)
}

// isRising reports whether no dim of v falls as the length rises, as far as some lengths show. A fall between them ends the run.
func (s *stage) isRising(v *graph.Value) bool {
	most, _ := s.allAt(s.e.Dims(v), s.size)
	return !slices.ContainsFunc([]int64{1, s.size / 2, s.size - 1}, func(length int64) bool {
		sizes, _ := s.allAt(s.e.Dims(v), length)
		return !slices.EqualFunc(sizes, most, func(size, limit int64) bool { return size <= limit })
	})
}

// grow adds all that can join. What reads a result of the stage and stays outside must run after it, and so must its readers.
func (s *stage) grow(first *graph.Node) {
	later, started := map[*graph.Node]bool{}, false
	for n := range s.e.Model.Graph().Nodes() {
		if started = started || n == first; !started || n.Is("Shape") && s.isKnownShape(n) {
			continue
		}
		inside, after := false, false
		for _, v := range readBy(n) {
			inside, after = inside || s.has[v.Producer()], after || later[v.Producer()]
		}
		follows := slices.ContainsFunc(n.Inputs(), func(v *graph.Value) bool { return s.has[v.Producer()] && s.isPadded(v) })
		if !after && (follows || hasMACs(s.e, n)) && s.accepts(n) {
			s.has[n] = true
		} else {
			later[n] = inside || after
		}
	}
}

// isKnownShape reports whether a Shape gives only what follows from the length.
func (s *stage) isKnownShape(n *graph.Node) bool {
	_, known := s.allAt(s.e.Facts.Of(n.Output(0)).Elements, s.size)
	return known && len(s.e.Facts.Of(n.Output(0)).Elements) > 0
}

// trim drops what no node with MACs needs, but for its bias, activation and quantizers.
func (s *stage) trim() {
	all, needed := slices.Collect(s.e.Model.Graph().Nodes()), map[*graph.Node]bool{}
	for _, n := range slices.Backward(all) {
		if needed[n] = s.has[n] && (needed[n] || hasMACs(s.e, n)); needed[n] {
			for _, v := range readBy(n) {
				needed[v.Producer()] = true
			}
		}
	}
	for _, n := range all {
		padded := slices.DeleteFunc(readBy(n), func(v *graph.Value) bool { return !s.has[n] || !s.isPadded(v) })
		finishes := len(padded) == 1 && needed[padded[0].Producer()] && len(padded[0].Uses()) == 1 && (ops.IsElementwise(n) || ops.IsQuantize(n))
		needed[n] = s.has[n] && (needed[n] || finishes)
	}
	for _, n := range all {
		if s.has[n] = needed[n]; !needed[n] {
			continue
		}
		for _, v := range readBy(n) {
			if before := v.Producer(); ops.IsDequantize(before) && s.accepts(before) {
				s.has[before] = true
			}
		}
	}
}

// pad gives the stage its fixed length. A longer input fails at a node that is named after the value.
func (s *stage) pad(name string) error {
	e := s.e
	var b edit.Builder
	if before := s.counted.Producer(); before != nil {
		b = e.After(before)
	} else {
		b = e.At(s.nodes[0])
	}
	count := measured(b, s.counted, slices.Index(e.Dims(s.counted), s.length))
	var exits []func()
	for _, n := range s.nodes {
		for _, v := range n.Outputs() {
			if s.isPadded(v) {
				exits = append(exits, s.exit(v, count))
			}
		}
	}
	entered := map[*graph.Value]*graph.Value{}
	for _, n := range s.nodes {
		for i, v := range n.Inputs() {
			if sizes, _ := s.allAt(e.Facts.Of(v).Elements, s.size); s.holdsLength(v) {
				e.SetInput(n, i, e.At(n).Ints(sizes...))
			} else if s.dims[v] != nil && !s.has[v.Producer()] {
				if entered[v] == nil {
					entered[v] = s.enter(e.At(n), v, count, name)
				}
				e.SetInput(n, i, entered[v])
			}
		}
	}
	s.install(s.masks(b, b.Cast(count, tensorvalue.Int32)))
	e.Flush()
	for _, leave := range exits {
		leave()
	}
	for v := range entered {
		delete(s.dims, v)
	}
	if err := e.Model.Graph().Sort(); err != nil {
		return err
	}
	return s.confirm()
}

// measured gives one dim of v as a vector; where the opset allows, with no node that a provider would take by itself.
func measured(b edit.Builder, v *graph.Value, axis int) *graph.Value {
	if b.Opset() < 15 {
		return b.DimsAt(v, axis)
	}
	return b.With(graph.IntAttr("start", int64(axis)), graph.IntAttr("end", int64(axis+1))).Op("Shape", v)
}

// enter appends zeros to v. It slices them from a constant, since a provider would take arithmetic on the length.
func (s *stage) enter(b edit.Builder, v, count *graph.Value, name string) *graph.Value {
	sizes, _ := s.allAt(s.dims[v], s.size)
	padded, elem := v, s.e.Elem(v)
	for _, axis := range s.axesOf(v) {
		zeros := b.Table(elem, column(sizes[axis], len(sizes)-1-axis), func(int64) float64 { return 0 })
		spare := b.Op("Slice", zeros, s.trueSizes(b, count, s.dims[v][axis]), b.Ints(sizes[axis]), b.Ints(0))
		across := b.Concat(0, b.DimsFrom(padded, 0, axis), b.Ints(1), b.DimsFrom(padded, axis+1, len(sizes)))
		padded = b.Concat(axis, padded, b.Op("Expand", spare, b.Known(across)))
	}
	padded = b.Reshape(padded, sizes...)
	padded.Rename(s.e.Model.FreshName(v.Name() + "_padded"))
	padded.Producer().SetName(s.e.NodeName(fmt.Sprintf("the length of %s must be at most %d", name, s.size)))
	s.dims[padded] = s.dims[v]
	return padded
}

// exit notes who reads v outside the stage, and returns a function that gives them its true elements.
func (s *stage) exit(v, count *graph.Value) func() {
	e, dims, axes := s.e, s.dims[v], s.axesOf(v)
	outside := slices.DeleteFunc(slices.Clone(v.Uses()), func(use graph.Use) bool { return s.has[use.Node] })
	shapes := map[*graph.Node][]sym.Expr{}
	for _, use := range outside {
		if use.Node.Is("Shape") && s.isKnownShape(use.Node) {
			shapes[use.Node] = e.Facts.Of(use.Node.Output(0)).Elements
		}
	}
	return func() {
		if len(outside) == 0 && !v.IsOutput() {
			return
		}
		b := e.After(v.Producer())
		cut := v
		for _, axis := range axes {
			cut = b.Op("Slice", cut, b.Ints(0), s.trueSizes(b, count, dims[axis]), b.Ints(int64(axis)))
		}
		for _, use := range outside {
			if sizes := shapes[use.Node]; sizes != nil {
				e.Replace(use.Node.Output(0), s.trueSizes(e.At(use.Node), count, sizes...))
			} else {
				e.SetInput(use.Node, use.Index, cut)
			}
		}
		if declared := v.Type(); v.IsOutput() {
			replaceOutput(e, v, cut)
			cut.SetType(declared)
			v.SetType(graph.Type{})
		}
	}
}

// trueSizes gives some dims as a vector, at the length that count holds.
func (s *stage) trueSizes(b edit.Builder, count *graph.Value, dims ...sym.Expr) *graph.Value {
	var parts []*graph.Value
	for _, d := range dims {
		if size, fixed := d.Int(); fixed {
			parts = append(parts, b.Ints(size))
		} else if d == s.length {
			parts = append(parts, count)
		} else {
			parts = append(parts, b.Op("Gather", b.Table(tensorvalue.Int64, []int64{s.size + 1}, func(length int64) float64 {
				size, _ := s.sizeAt(d, length)
				return float64(max(size, 0))
			}), count))
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return b.Concat(0, parts...)
}
