package profile

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/quant"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A side is the inputs or the outputs of a unit, with what a rule says of them.
type side struct {
	name     string
	operands []unit.Operand
	count    Range
	tensors  []tensorAt
}

func sides(r *Rule, u *unit.Unit) [2]side {
	return [2]side{
		{"input", u.Inputs, r.InputCount, r.planned.inputs},
		{"output", u.Outputs, r.OutputCount, r.planned.outputs},
	}
}

// A place is one input or output.
type place struct {
	unit.Operand
	side  string
	index int
	quiet bool // see judge
}

func (p *place) refuse(code, format string, args ...any) *Reason {
	if p.quiet && code != reason.Unknown {
		return unmet
	}
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	return &Reason{Code: code, Value: p.Value, Message: p.side + " " + strconv.Itoa(p.index) + " " + format}
}

func (j *judge) tensors(r *Rule, u *unit.Unit) *Reason {
	for _, s := range sides(r, u) {
		for i, o := range s.operands {
			if r.Tensors == nil {
				break
			}
			if why := j.tensor(r.Tensors, &place{o, s.name, i, j.quiet}); why != nil {
				return why
			}
		}
		for k := range s.tensors {
			t, positions := &s.tensors[k].Tensor, s.tensors[k].positions
			// A position beyond the last stands for an omitted operand.
			for i := range max(len(s.operands), bits.TrailingZeros64(uint64(positions))+1) {
				if !positions.Has(i) {
					continue
				}
				p := place{side: s.name, index: i, quiet: j.quiet}
				if i < len(s.operands) {
					p.Operand = s.operands[i]
				}
				if why := j.tensor(t, &p); why != nil {
					return why
				}
			}
		}
	}
	return nil
}

func (j *judge) tensor(t *Tensor, p *place) *Reason {
	switch absent := p.Value == nil; {
	case absent && is(t.Absent, false):
		return p.refuse(reason.Arity, "must be given")
	case absent:
		return nil
	case is(t.Absent, true):
		return p.refuse(reason.Arity, "must be omitted")
	}
	if why := p.shape(t); why != nil {
		return why
	}
	if why := p.typeIn(t.Types); why != nil {
		return why
	}
	return j.contents(t, p)
}

// is reports whether a condition is given and has that value.
func is(condition *bool, value bool) bool { return condition != nil && *condition == value }

func (p *place) shape(t *Tensor) *Reason {
	if t.Static || t.Nonempty {
		switch static := p.IsStatic(); {
		case t.Static && p.Kind > graph.TensorKind:
			return p.refuse(reason.Type, "is a %s, not a tensor", TypeOf(p.Operand))
		case t.Static && !static:
			return p.refuse(reason.DynamicShape, "has no fixed shape")
		case t.Nonempty && static && slices.Contains(p.Dims, sym.Int(0)):
			return p.refuse(reason.Shape, "is empty")
		}
	}
	switch {
	case t.Rank == 0:
	case p.Rank() < 0:
		return p.refuse(reason.DynamicShape, "has no known rank")
	case !t.Rank.Has(p.Rank()):
		return p.refuse(reason.Rank, "has rank %d; %s", p.Rank(), ranks(t.Rank))
	}
	return nil
}

func (p *place) typeIn(allowed Types) *Reason {
	if allowed.IsZero() {
		return nil
	}
	switch have := TypeOf(p.Operand); {
	case have.IsZero():
		return p.refuse(reason.Unknown, "has no known type")
	case allowed.Has(have):
		return nil
	case p.quiet:
		return unmet
	case p.Layout != quant.Plain:
		return p.refuse(reason.Quantization, "is %s; the provider takes %s", have, anyOf(allowed))
	default:
		return p.refuse(reason.Type, "is %s; the provider takes %s", have, anyOf(allowed))
	}
}

// anyOf lists the types only if it is printed.
type anyOf Types

func (t anyOf) String() string { return oneOf(Types(t).names()) }

func (j *judge) contents(t *Tensor, p *place) *Reason {
	j.unique = j.unique || t.Foldable || t.Symmetric != nil || t.Values != nil
	switch {
	case is(t.Constant, true) && !p.Constant():
		return p.refuse(reason.ConstantInput, "must be constant")
	case t.Foldable && !j.foldable(p.Value):
		return p.refuse(reason.ConstantInput, "depends on the data; it must follow from constants and shapes")
	case is(t.Constant, false) && p.Constant():
		return p.refuse(reason.InputValue, "must not be constant")
	case is(t.Edge, false) && p.atEdge():
		return p.refuse(reason.GraphIO, "is an %s of the graph", p.side)
	case is(t.Edge, true) && !p.atEdge():
		return p.refuse(reason.GraphIO, "is no %s of the graph", p.side)
	case is(t.Symmetric, true) && !j.Symmetric(p.Operand):
		return p.refuse(reason.Quantization, "is %s with an offset; it must be symmetric", TypeOf(p.Operand))
	case is(t.Symmetric, false) && j.Symmetric(p.Operand):
		return p.refuse(reason.Quantization, "must not be symmetric")
	case t.Values == nil:
		return nil
	}
	for _, x := range j.Numbers(p.Value) {
		if !t.Values.hasNumber(x) {
			return p.refuse(reason.InputValue, "holds %v; its elements must be %s", x, t.Values)
		}
	}
	return nil
}

func (p *place) atEdge() bool {
	if p.side == "input" {
		return p.Value.IsInput() && !p.Constant()
	}
	return p.Value.IsOutput()
}
