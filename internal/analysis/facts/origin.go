package facts

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/shape"
)

// An OriginKind is a reason why a shape is not static.
type OriginKind uint8

// The reasons. Where several apply, Origin gives the last in this list but for RuntimeGap.
const (
	None          OriginKind = iota // the shape is static
	InputDim                        // a dim, or the rank, of an input is not fixed
	DataDependent                   // a node's output shape depends on the values that it reads
	Invalid                         // a node has a Problem, or a value is not defined
	UnknownOp                       // nothing is known of an operator
	RuntimeGap                      // the shape is static, but ONNX Runtime's inference does not find it

	inherited // the cause lies in the node's inputs
)

// An Origin is the root of a shape that is not static.
type Origin struct {
	Kind  OriginKind
	Value *graph.Value // the input, or the first value without a static shape
	Node  *graph.Node  // the producer of Value; nil for an input
	Axis  int          // of Value, or -1 if its rank is not known
	Dim   string       // the name of that dim, if it has one
}

// String describes the origin in a phrase.
func (o Origin) String() string {
	switch {
	case o.Kind == None:
		return "the shape is static"
	case o.Kind == InputDim && o.Axis < 0:
		return fmt.Sprintf("input %q has no declared shape", o.Value.Name())
	case o.Kind == InputDim && o.Dim != "":
		return fmt.Sprintf("dim %q of input %q is not fixed", o.Dim, o.Value.Name())
	case o.Kind == InputDim:
		return fmt.Sprintf("dim %d of input %q is not fixed", o.Axis, o.Value.Name())
	case o.Node == nil:
		return fmt.Sprintf("nothing gives %q a shape", o.Value.Name())
	case o.Kind == DataDependent:
		return fmt.Sprintf("the shape of %q, from %s, depends on data", o.Value.Name(), o.Node.Op())
	case o.Kind == RuntimeGap:
		return fmt.Sprintf("ONNX Runtime cannot infer the shape of %q, from %s", o.Value.Name(), o.Node.Op())
	case o.Kind == UnknownOp:
		return fmt.Sprintf("%q comes from the unknown operator %s", o.Value.Name(), o.Node.Op())
	}
	return fmt.Sprintf("%q comes from an invalid %s node", o.Value.Name(), o.Node.Op())
}

// Origin traces a value whose shape is not static to the root of that. Of
// several roots it prefers one that fixing the inputs' dims would not cure.
func (t *Table) Origin(v *graph.Value) Origin {
	if v == nil || t.Of(v).IsStatic() {
		return Origin{}
	}
	if t.options.Runtime {
		if t.exact == nil {
			t.exact = t.Variant(t.model, false)
		}
		if o := t.exact.Origin(v); o.Kind != None {
			return o
		}
	}
	if missing := t.model.ValueIDs() - len(t.origins); missing > 0 {
		t.origins = append(t.origins, make([]*Origin, missing)...)
	}
	if known := t.origins[v.ID()]; known != nil {
		return *known
	}
	root := new(Origin) // of each value on the trail
	for t.origins[v.ID()] == nil {
		t.origins[v.ID()] = root
		if *root, v = t.step(v); v == nil {
			return *root
		}
	}
	if known := t.origins[v.ID()]; known != root {
		*root = *known
	} else {
		*root = originAt(Invalid, v, -1) // the trail is a cycle
	}
	return *root
}

func originAt(kind OriginKind, v *graph.Value, axis int) Origin {
	return Origin{Kind: kind, Value: v, Node: v.Producer(), Axis: axis}
}

// step returns the origin of v, or else an earlier value that has the same one.
func (t *Table) step(v *graph.Value) (Origin, *graph.Value) {
	f, n := t.Of(v), v.Producer()
	if t.options.Runtime {
		if o := t.exact.Origin(v); o.Kind != None { // the runtime loses the other dims with this one
			return o, nil
		}
		if earlier := t.firstInput(v, func(f *shape.Fact) bool { return !f.IsStatic() }); earlier != nil {
			return Origin{}, earlier
		}
		return originAt(RuntimeGap, v, firstOpenAxis(f)), nil
	}
	if name, s := t.worstSymbol(f); s.kind == InputDim && s.index < len(t.model.Graph().Inputs()) {
		o := originAt(InputDim, t.model.Graph().Inputs()[s.index], s.axis)
		o.Dim = shape.DimOf(t.dim(name)).Name()
		return o, nil
	} else if maker := t.model.NodeByID(s.node); s.kind != None && maker != nil && maker.Output(s.index) != nil {
		if v, n = maker.Output(s.index), maker; s.kind != inherited {
			return originAt(s.kind, v, s.axis), nil
		}
	}
	switch earlier := t.firstInput(v, isBlind); {
	case n == nil && v.IsInput() && v.Graph() == t.model.Graph():
		return originAt(InputDim, v, firstOpenAxis(f)), nil
	case n == nil && v.IsInput() && v.Graph().Owner() != nil:
		return Origin{Kind: DataDependent, Value: v, Node: v.Graph().Owner(), Axis: firstOpenAxis(f)}, nil
	case n == nil || len(t.problems[n.ID()]) > 0:
		return originAt(Invalid, v, firstOpenAxis(f)), nil
	case !shape.Knows(n) && n.Callee() == nil:
		return originAt(UnknownOp, v, firstOpenAxis(f)), nil
	case earlier != nil:
		return Origin{}, earlier
	}
	return originAt(DataDependent, v, firstOpenAxis(f)), nil
}

func firstOpenAxis(f *shape.Fact) int {
	for axis, d := range f.Dims {
		if !d.IsInt() {
			return axis
		}
	}
	return -1
}

// firstInput returns the first value that the producer of v reads and whose fact passes the test.
func (t *Table) firstInput(v *graph.Value, test func(*shape.Fact) bool) *graph.Value {
	n := v.Producer()
	if n == nil {
		return nil
	}
	for _, input := range n.Inputs() {
		if input != nil && test(t.Of(input)) {
			return input
		}
	}
	return nil
}

// worstSymbol returns the symbol in the dims of f that is hardest to fix.
func (t *Table) worstSymbol(f *shape.Fact) (worstName string, worst symbol) {
	for _, d := range f.Dims {
		for _, name := range d.Names() {
			s, known := t.symbols[name]
			if !known { // declared for the output of an unknown operator
				return "", symbol{}
			}
			if s.kind > worst.kind {
				worstName, worst = name, s
			}
		}
	}
	return worstName, worst
}
