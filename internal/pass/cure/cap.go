package cure

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// MaxCap keeps the tables that a cap needs small.
const MaxCap = 1 << 20

// CapLength applies the caps of its case. Results are right up to the true length
// and zero beyond it, as long as that is within the cap.
var CapLength = &Cure{
	Rule: edit.Rule{Name: "cap-length", Doc: "fix a length that depends on the data at its cap, and give the true one as an output"},
	Kind: Interface,
	Whole: func(e *edit.Editor, c Case) (o Outcome, err error) {
		for _, name := range slices.Sorted(maps.Keys(c.Caps)) {
			v := e.Model.Graph().Value(name)
			if stages, err := capStages(e, v, c.Caps[name]); err != nil {
				return o, fmt.Errorf("cannot cap %q: %w", name, err)
			} else if stages > 0 {
				o.Count += stages
				o.Notes = append(o.Notes, fmt.Sprintf("%s is padded to a length of %d; a longer one ends the run with an error that says so", name, c.Caps[name]))
				continue
			}
			output := e.Model.FreshName(name + "_length")
			if err := capAt(e, lengthSource(e, v), c.Caps[name], output); err != nil {
				return o, fmt.Errorf("cannot cap %q: %w", name, err)
			}
			o.Count++
			o.Changes = append(o.Changes, Change{Name: output, Caps: name})
			o.Notes = append(o.Notes, fmt.Sprintf("the new output %s is the true length; results are zero beyond it, and hold only while it is at most %d", output, c.Caps[name]))
		}
		return o, nil
	},
}

// Cappable names the values of the main graph at which a length that depends on the data starts, if it can
// be capped. For the others that a cap is meant for, it says what is in the way.
func Cappable(e *edit.Editor) (names []string, obstacles map[string]error) {
	obstacles = map[string]error{}
	for n := range e.Model.Graph().Nodes() {
		if v := n.Output(0); n.Is("Range", "NonZero") && lengthSource(e, v) == n {
			if _, err := surveyFrom(e, n); err != nil {
				obstacles[v.Name()] = err
			} else {
				names = append(names, v.Name())
			}
		}
	}
	return names, obstacles
}

// lengthOf returns the symbol of the last dim of a node's result, or the unknown expression.
func lengthOf(e *edit.Editor, n *graph.Node) sym.Expr {
	dims := e.Dims(n.Output(0))
	if len(dims) == 0 || e.Facts.Resolved(dims[len(dims)-1]) {
		return sym.Expr{}
	}
	if _, plain := dims[len(dims)-1].Name(); !plain {
		return sym.Expr{}
	}
	return dims[len(dims)-1]
}

// lengthSource returns the Range or NonZero whose length is a dim of v, or is v; or nil. V may be nil.
func lengthSource(e *edit.Editor, v *graph.Value) *graph.Node {
	if v == nil {
		return nil
	}
	n := e.Facts.Origin(v).Node
	if i := slices.IndexFunc(v.Uses(), func(use graph.Use) bool { return use.Node.Is("Range") && use.Index == 1 }); i >= 0 {
		n = v.Uses()[i].Node
	} else if n == nil || !slices.Contains(e.Dims(v), lengthOf(e, n)) {
		return nil
	}
	counts := n.Is("Range") && slices.Equal(knownNumbers(e, n.Input(0)), []float64{0}) && slices.Equal(knownNumbers(e, n.Input(2)), []float64{1})
	selects := n.Is("NonZero") && e.Facts.Of(n.Input(0)).IsStatic() && e.Rank(n.Input(0)) > 0 && n.Opset() >= 11
	if !counts && !selects || !lengthOf(e, n).Known() || n.Graph().Owner() != nil {
		return nil
	}
	return n
}

// surveyFrom checks that all the model can do with spare elements from a source on.
func surveyFrom(e *edit.Editor, source *graph.Node) (*padding, error) {
	p := &padding{e: e, length: lengthOf(e, source)}
	if err := p.survey([]*graph.Node{source}); err != nil {
		return nil, err
	}
	for _, v := range e.Model.Graph().Outputs() {
		if p.holdsLength(v) || slices.ContainsFunc(p.dims[v], func(d sym.Expr) bool { return p.follows(d) && len(d.Names()) > 1 }) {
			return nil, fmt.Errorf("the output %s depends on the length in a way that a cap would change", v.Name())
		}
	}
	return p, nil
}

// capsToEnd returns the source of v's length if a cap on it holds to the end of the model, or nil.
func capsToEnd(e *edit.Editor, v *graph.Value) *graph.Node {
	source := lengthSource(e, v)
	if source == nil {
		return nil
	} else if _, err := surveyFrom(e, source); err != nil {
		return nil
	}
	return source
}

// capStages pads each run of layers that works at v's length, if the cap cannot hold to the end of the model.
// It returns how many there were. V may be nil.
func capStages(e *edit.Editor, v *graph.Value, size int64) (count int, _ error) {
	length := varyingDim(e, v)
	if !length.Known() || capsToEnd(e, v) != nil {
		return 0, nil
	}
	name := v.Name()
	for _, n := range slices.Collect(e.Model.Graph().Nodes()) {
		if input, _ := varyingInput(e, n); input == nil {
			continue
		}
		if s, err := newStage(e, n, length, size); err == nil {
			if err := s.pad(name); err != nil {
				return 0, err
			}
			count++
		}
	}
	return count, nil
}

// CapsFor returns the values to cap so that nodes with MACs get fixed shapes, each with its bound, or with 0 if it has none.
func CapsFor(e *edit.Editor, nodes []*graph.Node) map[string]int64 {
	caps, lengths := map[string]int64{}, NewLengths(e, nil)
	var covered []*padding
	for _, n := range nodes {
		v, length := varyingInput(e, n)
		if v == nil || slices.ContainsFunc(covered, func(p *padding) bool { _, known := p.sizeAt(length, 1); return known }) {
			continue
		}
		if source := capsToEnd(e, lengths.sources[length.Names()[0]].v); source != nil {
			v, length = source.Output(0), lengthOf(e, source)
		} else if _, err := newStage(e, n, length, MaxCap); err != nil {
			continue
		}
		covered, caps[v.Name()] = append(covered, &padding{length: length}), 0
		if most, bounded := lengths.Most(length); bounded && most <= MaxCap {
			caps[v.Name()] = most
		}
	}
	return caps
}

func capAt(e *edit.Editor, source *graph.Node, size int64, output string) error {
	if source == nil {
		return errors.New("it has no length that depends on the data and starts at a NonZero or at a Range from 0 in steps of 1, or that a convolution or a product reads")
	}
	if dims, _ := e.Facts.Of(source.Input(0)).Static(); source.Is("NonZero") && size > ops.Product(dims) {
		return fmt.Errorf("NonZero at %s finds at most %d elements; lower the cap", labelOf(source), ops.Product(dims))
	}
	p, err := surveyFrom(e, source)
	if err != nil {
		return err
	}
	p.size = size
	g, b := e.Model.Graph(), e.At(source)
	count, fixed := fixLength(e, b, source, size)
	isTrue := p.masks(b, count)
	p.install(isTrue)
	for _, v := range slices.Clone(g.Outputs()) {
		zeroed := v
		for _, axis := range p.axesOf(v) {
			zeroed = p.filled(e.In(g), zeroed, axis, isTrue(p.dims[v][axis]), 0)
		}
		if zeroed != v {
			replaceOutput(e, v, zeroed)
		}
	}
	length := b.Cast(count, tensorvalue.Int64)
	length.Rename(output)
	length.SetType(e.Facts.TypeOf(length))
	g.AddOutput(length)
	e.Replace(source.Output(0), fixed)
	return p.confirm()
}

// fixLength returns the true length as an int32 vector of one element, and the source's result at the fixed one.
func fixLength(e *edit.Editor, b edit.Builder, source *graph.Node, size int64) (count, fixed *graph.Value) {
	if source.Is("Range") {
		limit := source.Input(1)
		elem := e.Elem(limit)
		if limit = b.Reshape(limit, 1); elem.IsFloat() {
			limit = b.Op("Ceil", limit)
		}
		limit = b.Cast(limit, tensorvalue.Int32)
		zero := b.Scalar(tensorvalue.Int32, 0)
		return b.Op("Where", b.Op("Greater", limit, zero), limit, zero), b.Op("Range", source.Input(0), b.Scalar(elem, float64(size)), source.Input(2))
	}
	// The elements that are set get falling ranks, so the highest are the first ones, in order.
	dims, _ := e.Facts.Of(source.Input(0)).Static()
	total := ops.Product(dims)
	set := b.Cast(b.Cast(b.Reshape(source.Input(0), total), tensorvalue.Bool), tensorvalue.Int32)
	ranks := b.Op("Range", b.Scalar(tensorvalue.Int32, float64(total)), b.Scalar(tensorvalue.Int32, 0), b.Scalar(tensorvalue.Int32, -1))
	places := b.Multi("TopK", 2, b.Op("Mul", set, ranks), b.Ints(size))[1]
	var coordinates []*graph.Value
	for axis := range dims {
		coordinate := b.Op("Mod", b.Op("Div", places, b.Ints(ops.Product(dims[axis+1:]))), b.Ints(dims[axis]))
		coordinates = append(coordinates, b.Unsqueeze(coordinate, 0))
	}
	return b.Along("ReduceSum", set, 0), b.Concat(0, coordinates...)
}

// masks returns a function that tells the true places along a padded dim, given the true length as an int32.
func (p *padding) masks(b edit.Builder, count *graph.Value) func(dim sym.Expr) *graph.Value {
	made := map[sym.Expr]*graph.Value{}
	return func(dim sym.Expr) *graph.Value {
		if made[dim] == nil {
			made[dim] = b.Op("Greater", count, b.Const(tensorvalue.Vector(p.thresholds(dim)...)))
		}
		return made[dim]
	}
}

// thresholds returns, for each place along a padded dim, the greatest length at which it is spare.
func (p *padding) thresholds(dim sym.Expr) []int32 {
	var list []int32
	for length := range p.size + 1 {
		size, _ := p.sizeAt(dim, length)
		for int64(len(list)) < size {
			list = append(list, int32(length-1))
		}
	}
	return list
}
