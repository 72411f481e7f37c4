// Package product sees the constant weights of a Conv, ConvTranspose, MatMul or Gemm as matrices.
package product

import (
	"errors"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A View has one matrix for each group, with a row for each term of a sum and a column for each sum.
// Each tap of a ConvTranspose counts as a product of its own with one position of the input.
type View struct {
	Weights                *graph.Tensor
	Groups, Depth, Columns int
	RowStep, ColumnStep    int // between elements of the weights
	// Channels is the size of ChannelAxis, along which the weights can have scales. DepthAxis is the first axis that is summed over.
	Channels, ChannelAxis, DepthAxis int
	Window                           *ops.Window // of a Conv, or nil
	// Batched says that a MatMul has several matrices. Their rows are listed as if they were of one.
	Batched bool

	rowTaps, columnTaps int // that share a channel of the input, and of the output
}

// Of returns the view of a node's input 1, which must be a float32 constant.
func Of(n *graph.Node) (View, error) {
	if !ops.IsWeighted(n) || n.Input(1) == nil || n.Input(1).Constant() == nil {
		return View{}, errors.New("it is no product with constant weights")
	}
	v := View{Weights: n.Input(1).Constant(), Groups: 1, rowTaps: 1, columnTaps: 1}
	shape := v.Weights.Shape()
	if v.Weights.Type() != tensorvalue.Float32 || v.Weights.Len() == 0 || len(shape) == 0 {
		return v, fmt.Errorf("its weights are %s", v.Weights)
	}
	size, last := int(v.Weights.Len()), len(shape)-1
	if n.Is("Conv", "ConvTranspose") {
		window, err := ops.WindowOf(n, shape[min(2, len(shape)):])
		if err != nil {
			return v, err
		}
		if len(window.Kernel) != len(shape)-2 || ops.Product(window.Kernel) != ops.Product(shape[2:]) || shape[0]%window.Group != 0 {
			return v, fmt.Errorf("its weights %v do not fit its attributes", shape)
		}
		v.Window, v.Groups, v.rowTaps = &window, int(window.Group), int(ops.Product(shape[2:]))
	}
	switch {
	case n.Is("ConvTranspose"):
		v.Window, v.rowTaps, v.columnTaps = nil, 1, v.rowTaps
		v.ChannelAxis, v.Channels = 1, int(shape[1])
		v.Depth, v.Columns = int(shape[0])/v.Groups, size/int(shape[0])
		v.RowStep, v.ColumnStep = v.Columns, 1
	case n.Is("Conv") || n.Is("Gemm") && ops.Int(n, "transB") != 0:
		v.DepthAxis, v.Channels = 1, int(shape[0])
		v.Depth, v.Columns = size/v.Channels, v.Channels/v.Groups
		v.RowStep, v.ColumnStep = 1, v.Depth
	case last == 0:
		v.Channels, v.Depth, v.Columns, v.RowStep = 1, size, 1, 1
	default:
		v.DepthAxis, v.ChannelAxis, v.Channels = last-1, last, int(shape[last])
		v.Depth, v.Columns = size/v.Channels, v.Channels
		v.RowStep, v.ColumnStep = v.Columns, 1
		v.Batched = v.Depth != int(shape[v.DepthAxis])
	}
	return v, nil
}

// At returns the index in the weights of an element of a group's matrix.
func (v *View) At(group, row, column int) int {
	return group*v.Depth*v.Columns + row*v.RowStep + column*v.ColumnStep
}

// Input returns the channel of the node's input that a row meets.
func (v *View) Input(group, row int) int { return (group*v.Depth + row) / v.rowTaps }

// Output returns the channel of the node's output that a column adds to.
func (v *View) Output(group, column int) int { return (group*v.Columns + column) / v.columnTaps }

// Channel returns a column's index along ChannelAxis. It differs from Output only in a ConvTranspose of several groups.
func (v *View) Channel(group, column int) int { return v.Output(group, column) % v.Channels }
