package eval

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func pad(c *call) error {
	p, err := ops.PadOf(c.node, c.known, c.rank())
	if err != nil {
		return err
	}
	x := c.in[0]
	fill, _ := ops.PadValue(c.node, c.known)
	if fill == nil && c.elem == tensorvalue.Float8E8M0 {
		return declinef("%v has no zero to pad with", c.elem)
	}
	if fill != nil {
		if fill.Len() != 1 {
			return errors.New("constant_value must be a scalar")
		}
		if fill, err = fill.Convert(x.Type()); err != nil {
			return err
		}
	}
	for axis, size := range c.shape() {
		if p.Begin[axis] == 0 && p.End[axis] == 0 {
			continue
		}
		sources, err := padSources(c, p.Mode, size, p.Begin[axis], p.End[axis])
		if err != nil {
			return err
		}
		if x, err = c.take(x, axis, sources, fill); err != nil {
			return err
		}
	}
	return c.emit(x, nil)
}

// padSources returns the input index of each place along a padded dim, or -1
// for the constant. As in ONNX Runtime, a negative amount crops first.
func padSources(c *call, mode string, size, begin, end int64) ([]int64, error) {
	if err := errors.Join(c.reserve(max(begin, 0)), c.reserve(max(end, 0))); err != nil {
		return nil, err
	}
	first, before, after := max(-begin, 0), max(begin, 0), max(end, 0)
	kept := size - first + min(end, 0)
	switch grown := max(before, after); {
	case min(begin, end) < -size || kept < 0:
		return nil, declinef("pads crop more than a dim of size %d holds", size)
	case mode == "constant" || grown == 0:
	case mode != "edge" && mode != "reflect" && mode != "wrap":
		return nil, fmt.Errorf("mode %q is unknown", mode)
	case kept == 0 || mode == "reflect" && grown >= kept:
		return nil, declinef("a dim of size %d is too short to %s by %d", kept, mode, grown)
	}
	sources := make([]int64, before+kept+after)
	for i := range sources {
		at := int64(i) - before
		switch {
		case at >= 0 && at < kept:
		case mode == "constant":
			at = -1 - first
		case mode == "edge":
			at = min(max(at, 0), kept-1)
		case mode == "wrap":
			at = (at%kept + kept) % kept
		case at < 0:
			at = -at
		default:
			at = 2*(kept-1) - at
		}
		sources[i] = first + at
	}
	return sources, nil
}
