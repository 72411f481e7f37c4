package infer

import (
	"cmp"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func isWindowed(n *graph.Node) bool {
	return n.Is("Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "DeformConv", "MaxPool", "AveragePool", "LpPool")
}

// computesPads reports whether a node's pads are other than those that it states.
func computesPads(n *graph.Node) bool {
	return isWindowed(n) && (cmp.Or(ops.String(n, "auto_pad"), ops.NotSet) != ops.NotSet || ops.Has(n, "output_shape"))
}

// windowInts returns one of the lists that say how a convolution or a pool moves.
func (f *Facts) windowInts(n *graph.Node, name string, input []graph.Dim) ([]int64, error) {
	var kernel []int64
	if weights, static := f.Type(cmp.Or(ops.Operand(n, "W"), ops.Operand(n, "w"))).Static(); static && len(weights) > 2 {
		kernel = weights[2:]
	}
	w, err := ops.WindowOf(n, kernel)
	if err != nil {
		return nil, err
	}
	if len(input) != len(w.Kernel)+2 {
		return nil, fmt.Errorf("the kernel has %d dims, but the input has rank %d", len(w.Kernel), len(input))
	}
	if name == "pads" {
		return pads(&w, n.Is("ConvTranspose"), input[2:])
	}
	return map[string][]int64{"kernel_shape": w.Kernel, "strides": w.Strides, "dilations": w.Dilations, "output_padding": w.OutputPadding}[name], nil
}

func pads(w *ops.Window, transposed bool, spatial []graph.Dim) ([]int64, error) {
	list := make([]int64, 2*len(spatial))
	for i, d := range spatial {
		size, fixed := d.Size()
		if !fixed {
			if w.OutputShape != nil || w.Same() && w.Strides[i] > 1 && !transposed {
				return nil, ErrVaries
			}
			size = 1 // any size gives the same pads
		}
		if transposed {
			_, list[i], list[len(spatial)+i] = w.Transposed(i, size)
		} else {
			list[i], list[len(spatial)+i] = w.Padding(i, size)
		}
	}
	return list, nil
}
