package eval

import (
	"fmt"

	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// checkSignature establishes what kernels rely on: see kernel.
func (c *call) checkSignature() error {
	op := schema.Of(c.node)
	if len(c.in) < op.MinInputs {
		return fmt.Errorf("it has %d inputs, but needs %d", len(c.in), op.MinInputs)
	}
	for i := range max(len(c.in), len(c.node.Inputs())) {
		if err := c.checkInput(op, i); err != nil {
			return err
		}
	}
	for _, given := range c.node.Attrs() {
		if formal := op.Attribute(given.Name()); formal == nil || formal.Kind != given.Kind() || given.Ref() != "" {
			return declinef("attribute %q is unknown, of the wrong kind, or a reference", given.Name())
		}
	}
	for _, formal := range op.Attributes {
		if formal.Required && c.node.Attr(formal.Name) == nil {
			return fmt.Errorf("attribute %q is missing", formal.Name)
		}
	}
	return nil
}

func (c *call) checkInput(op *schema.Op, i int) error {
	v, param := c.input(i), op.Input(i)
	switch {
	case (v == nil) != (c.node.Input(i) == nil):
		return fmt.Errorf("the node and the values given disagree on whether it has input %d", i)
	case v == nil && (param == nil || param.Optional):
		return nil
	case v == nil:
		return fmt.Errorf("input %d is missing", i)
	case param == nil:
		return fmt.Errorf("it has no input %d", i)
	case !param.Types.Tensor.Has(v.Type()):
		return fmt.Errorf("input %d cannot be %v", i, v.Type())
	}
	for j, other := range c.in[:i] {
		if other != nil && param.TypeVar != "" && !param.Mixed && op.Input(j).TypeVar == param.TypeVar {
			if other.Type() != v.Type() {
				return fmt.Errorf("input %d is %v, but input %d is %v", j, other.Type(), i, v.Type())
			}
			break
		}
	}
	return c.checkSize(v.Shape())
}
