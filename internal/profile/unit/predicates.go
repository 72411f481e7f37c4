package unit

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// LastAxis is the check of providers that work along the last axis only.
func LastAxis(_ *Graph, u *Unit) *reason.Reason {
	if axis := ops.Int(u.Node, "axis"); axis != -1 && axis != int64(u.Input(0).Rank())-1 {
		return reason.New(reason.Attribute, nil, "axis is %d; it must be the last", axis)
	}
	return nil
}

// EqualPads is the check of providers that pad all sides alike.
func EqualPads(_ *Graph, u *Unit) *reason.Reason {
	if pads := ops.Ints(u.Node, "pads"); len(pads) > 0 && slices.Min(pads) != slices.Max(pads) {
		return reason.New(reason.Attribute, nil, "pads is %v; all must be equal", pads)
	}
	return nil
}
