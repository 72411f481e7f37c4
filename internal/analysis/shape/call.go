package shape

import (
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var zero, one, two = sym.Int(0), sym.Int(1), sym.Int(2)

// A Call is one node with the facts of its inputs. See Infer.
type Call struct {
	Node *graph.Node
	In   []*Fact // one for each input, Unknown for an omitted one
	Out  []Fact  // one for each output, zero before Infer
	// Runtime limits the result to what ONNX Runtime's own inference finds.
	Runtime bool
	// MayBeEmpty makes the result hold where dims are 0 too, at the price of less plain expressions.
	MayBeEmpty bool
	// Fresh returns a new symbol for a dim of an output that depends on data. It may be nil.
	Fresh func(output, axis int) sym.Expr

	// Faults receives the ways in which the node cannot run.
	Faults []Fault

	schema *schema.Op
}

// A Fault is one reason why a node cannot run.
type Fault struct {
	Message   string
	Attribute bool // the cause is an attribute or a constant operand, not the inputs' shapes
}

// Infer fills Out and Faults, and reports whether the operator is known. It
// does not look into subgraphs or functions. A dim that depends on data may be
// left unknown.
func (c *Call) Infer() bool {
	if c.schema = schema.Of(c.Node); c.schema == nil {
		return false
	}
	if len(c.Out) == 0 {
		return true
	}
	c.typesFromSchema()
	rule := ruleFor(c.Node.Domain(), c.Node.Op())
	if rule != nil && (!c.Runtime || c.runtimeInfersShape()) {
		rule(c)
	}
	c.checkSizes()
	if c.Runtime {
		c.limitToRuntime()
	} else if c.Faults == nil {
		c.evaluate()
	}
	return rule != nil
}

// typesFromSchema gives each output the type of an input with the same constraint, or its only possible type.
func (c *Call) typesFromSchema() {
	for i := range c.Out {
		param, out := c.schema.Output(i), &c.Out[i]
		if param == nil || param.Types.Tensor == 0 || param.Mixed {
			continue
		}
		out.Kind = graph.TensorKind
		if elem, ok := param.Types.Tensor.Only(); ok {
			out.Elem = elem
		}
		for j := 0; j < len(c.In) && out.Elem == tensorvalue.Undefined && param.TypeVar != ""; j++ {
			if input := c.schema.Input(j); input != nil && input.TypeVar == param.TypeVar && c.In[j].isTensor() {
				out.Elem = c.In[j].Elem
			}
		}
	}
}

func (c *Call) checkSizes() {
	for i := range c.Out {
		dims := c.Out[i].Dims
		if axis := slices.IndexFunc(dims, func(d sym.Expr) bool { return d.IsInt() && !d.NonNegative() }); axis >= 0 {
			c.fail("output %d would have shape %s, with a negative size", i, formatDims(dims))
			c.setRank(i, len(dims))
		}
	}
}

func (c *Call) in(i int) *Fact {
	if i < 0 || i >= len(c.In) {
		return Unknown
	}
	return c.In[i]
}

func (c *Call) has(i int) bool { return i >= 0 && c.Node.Input(i) != nil }

func (c *Call) inputName(i int) string {
	if param := c.schema.Input(i); param != nil && !param.Variadic {
		return fmt.Sprintf("input %d (%s)", i, param.Name)
	}
	return fmt.Sprintf("input %d", i)
}

// dims returns the dims of input i, which must have that rank. They are unknown if it has not.
func (c *Call) dims(i, rank int) []sym.Expr {
	f := c.in(i)
	if f.Rank() == rank {
		return f.Dims
	}
	if f.Ranked {
		c.fail("%s has shape %s, but must have rank %d", c.inputName(i), formatDims(f.Dims), rank)
	}
	return make([]sym.Expr, rank)
}

// atLeast returns the dims of input i, which must have that rank or more.
func (c *Call) atLeast(i, rank int) ([]sym.Expr, bool) {
	f := c.in(i)
	if f.Ranked && f.Rank() < rank {
		c.fail("%s has shape %s, but must have rank %d or more", c.inputName(i), formatDims(f.Dims), rank)
	}
	return f.Dims, f.Rank() >= rank
}

// expect reports a conflict if input i is given and provably has another shape.
func (c *Call) expect(i int, dims ...sym.Expr) {
	if f := c.in(i); f.Ranked && !slices.EqualFunc(f.Dims, dims, func(a, b sym.Expr) bool { return !sym.Differ(a, b) }) {
		c.fail("%s has shape %s, but must have %s", c.inputName(i), formatDims(f.Dims), formatDims(dims))
	}
}

// agree returns the more telling of two sizes that must be equal.
func (c *Call) agree(what string, a, b sym.Expr) sym.Expr {
	switch {
	case a == b:
	case sym.Differ(a, b):
		c.fail("%s must be equal, but are %s and %s", what, a, b)
	case b.IsInt() || !a.Known():
		return b
	}
	return a
}

// divide returns a size that must divide evenly.
func (c *Call) divide(what string, size, divisor sym.Expr) sym.Expr {
	if rest := sym.Mod(size, divisor); rest.IsInt() && !rest.Is(0) {
		c.fail("%s, %s, cannot be divided by %s", what, size, divisor)
		return sym.Expr{}
	}
	return sym.FloorDiv(size, divisor)
}

// computed marks a dim that ONNX's inference finds only if it is an integer.
func (c *Call) computed(d sym.Expr) sym.Expr {
	if c.Runtime && !d.IsInt() {
		return sym.Expr{}
	}
	return d
}

func (c *Call) fresh(output, axis int) sym.Expr {
	if c.Fresh == nil || c.Runtime {
		return sym.Expr{}
	}
	return c.Fresh(output, axis)
}

// set gives output i, if the node has it, these dims.
func (c *Call) set(i int, dims ...sym.Expr) {
	if i < len(c.Out) {
		c.Out[i].Kind, c.Out[i].Ranked, c.Out[i].Dims = graph.TensorKind, true, dims
	}
}

// setRank gives output i unknown dims, unless rank is negative.
func (c *Call) setRank(i, rank int) {
	if rank >= 0 {
		c.set(i, make([]sym.Expr, rank)...)
	}
}

func (c *Call) like(i int, f *Fact) {
	if f.Ranked {
		c.set(i, f.Dims...)
	}
}

func (c *Call) setElem(i int, elem tensorvalue.Type) {
	if i < len(c.Out) {
		c.Out[i].Kind, c.Out[i].Elem = graph.TensorKind, elem
	}
}

func (c *Call) fail(format string, args ...any) {
	c.addFault(Fault{Message: fmt.Sprintf(format, args...)})
}

func (c *Call) failAttribute(format string, args ...any) {
	c.addFault(Fault{Message: fmt.Sprintf(format, args...), Attribute: true})
}

func (c *Call) addFault(f Fault) {
	if !slices.Contains(c.Faults, f) {
		c.Faults = append(c.Faults, f)
	}
}

// failed reports whether a decoder of package ops failed, and records why if the node is invalid.
func (c *Call) failed(err error) bool {
	if err != nil && !errors.Is(err, ops.ErrNotConstant) {
		c.failAttribute("%v", err)
	}
	return err != nil
}
