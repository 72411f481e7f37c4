package eval

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// The operators of this file read or change only a tensor's shape.

func identity(c *call) error { return c.emit(c.in[0], nil) }

func dropout(c *call) error {
	if ops.IsTraining(c.node, c.known) {
		if ratio, err := scalar(c, 1, 0.5); err != nil || ratio != 0 {
			return declinef("in training mode it is random")
		}
	}
	if err := identity(c); err != nil || c.node.Output(1) == nil {
		return err
	}
	if ops.Version(c.node) < 12 {
		return declinef("runtimes disagree on the mask before opset 12")
	}
	return c.emitExact(c.filled(tensorvalue.Bool, c.shape(), tensorvalue.Scalar(true)))
}

func shapeOf(c *call) error {
	start, end := ops.ShapeRange(c.node, c.rank())
	return c.emitExact(tensorvalue.Vector(c.shape()[start:end]...), nil)
}

func sizeOf(c *call) error { return c.emitExact(tensorvalue.Scalar(int64(c.in[0].Len())), nil) }

func reshape(c *call) error {
	shape := c.ints("shape")
	for i, dim := range shape {
		if dim != 0 || c.flag("allowzero") {
			continue
		}
		if i >= c.rank() {
			return fmt.Errorf("the 0 at position %d of the shape copies a dim that the input lacks", i)
		}
		shape[i] = c.in[0].Shape()[i]
	}
	if i := slices.Index(shape, -1); i >= 0 {
		rest, err := tensorvalue.Count(lists.With(shape, i, 1))
		if err != nil || rest == 0 {
			return fmt.Errorf("the -1 in shape %v cannot be resolved", shape)
		}
		shape[i] = int64(c.in[0].Len()) / rest
	}
	return c.emit(c.in[0].Reshape(shape))
}

func flatten(c *call) error {
	axis, err := c.axis()
	if c.int("axis") == int64(c.rank()) {
		axis, err = c.rank(), nil
	}
	if err != nil {
		return err
	}
	l := lanesOf(c.shape(), axis, c.rank())
	return c.emit(c.in[0].Reshape([]int64{l.outer, l.size}))
}

func squeeze(c *call) error {
	written := c.ints("axes")
	axes, err := ops.Normalize(written, c.rank())
	if err != nil {
		return err
	}
	if written != nil && len(written) == 0 && slices.Contains(c.shape(), 1) {
		return declinef("ONNX and ONNX Runtime disagree on an empty list of axes")
	}
	var shape []int64
	for i, dim := range c.shape() {
		if named := slices.Contains(axes, i); named && dim != 1 {
			return fmt.Errorf("axis %d has size %d, not 1", i, dim)
		} else if !named && (dim != 1 || len(axes) > 0) {
			shape = append(shape, dim)
		}
	}
	return c.emit(c.in[0].Reshape(shape))
}

func unsqueeze(c *call) error {
	written := c.ints("axes")
	axes, err := ops.Normalize(written, c.rank()+len(written))
	if err != nil {
		return err
	}
	slices.Sort(axes)
	shape := c.shape()
	for _, axis := range axes {
		shape = slices.Insert(shape, axis, 1)
	}
	return c.emit(c.in[0].Reshape(shape))
}
