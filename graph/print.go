package graph

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/base/lists"
)

// String returns the name, or "" for nil.
func (v *Value) String() string { return v.Name() }

// String returns a line for people, such as "y = LeakyRelu<alpha=0.1>(x)".
// An omitted input or output is empty.
func (n *Node) String() string {
	op := n.op
	if n.domain != "" {
		op = n.domain + "::" + op
	}
	if len(n.attrs) > 0 {
		op += "<" + join(n.attrs, "%v") + ">"
	}
	return join(n.Outputs(), "%v") + " = " + op + "(" + join(n.Inputs(), "%v") + ")"
}

// String returns the type and shape, such as "float32[2,3]". It reads no elements.
func (t *Tensor) String() string { return t.valueType().String() }

// String returns the name and the value for people, such as "pads=[1, 1]", or
// "alpha=@slope" for a reference. It reads no tensor. For a STRING's own value, see Text.
func (a *Attribute) String() string { return a.name + "=" + a.valueText() }

func (a *Attribute) valueText() string {
	if a.Ref() != "" {
		return "@" + a.Ref()
	}
	switch a.Kind() {
	case AttrInt:
		return fmt.Sprint(a.Int())
	case AttrFloat:
		return fmt.Sprint(a.Float())
	case AttrString:
		return fmt.Sprintf("%q", a.Text())
	case AttrTensor:
		return fmt.Sprint(a.Tensor())
	case AttrType:
		return a.Type().String()
	case AttrInts:
		return "[" + join(a.Ints(), "%v") + "]"
	case AttrFloats:
		return "[" + join(a.Floats(), "%v") + "]"
	case AttrStrings:
		return "[" + join(a.Texts(), "%q") + "]"
	default:
		return a.Kind().String()
	}
}

func join[T any](list []T, verb string) string {
	return lists.Join(list, ", ", func(item T) string { return fmt.Sprintf(verb, item) })
}
