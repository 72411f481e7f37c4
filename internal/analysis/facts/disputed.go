package facts

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Disputed returns the values whose shapes must not be stored: those of a node that
// IsMisinferred, and all that follow from them. ONNX's checker would refuse the model.
func (t *Table) Disputed() map[*graph.Value]bool {
	d := disputes{t, map[*graph.Value]bool{}, map[*graph.Graph]bool{}}
	for g := range t.model.Graphs() {
		if g.Owner() == nil {
			d.inGraph(g)
		}
	}
	return d.values
}

type disputes struct {
	table  *Table
	values map[*graph.Value]bool
	graphs map[*graph.Graph]bool // those that were seen, and whether an output is disputed
}

func (d disputes) has(v *graph.Value) bool { return d.values[v] }

func (d disputes) inGraph(g *graph.Graph) bool {
	if found, seen := d.graphs[g]; seen {
		return found
	}
	d.graphs[g] = false // a function may call itself
	for n := range g.Nodes() {
		inherited := len(d.values) > 0 && slices.ContainsFunc(n.Inputs(), d.has)
		found := inherited || d.table.IsMisinferred(n) || n.Callee() != nil && d.inGraph(n.Callee().Body())
		for _, inner := range n.Subgraphs() {
			if inherited {
				d.mark(inner.Inputs())
			}
			found = d.inGraph(inner) || found
		}
		if found {
			d.mark(n.Outputs())
		}
	}
	d.graphs[g] = slices.ContainsFunc(g.Outputs(), d.has)
	return d.graphs[g]
}

func (d disputes) mark(values []*graph.Value) {
	for _, v := range values {
		if v != nil {
			d.values[v] = true
		}
	}
}

// IsMisinferred reports whether ONNX's shape inference may give a node's result other sizes than ONNX Runtime computes.
func (t *Table) IsMisinferred(n *graph.Node) bool {
	if n.Domain() != "" {
		return false
	}
	x := t.Of(n.Input(0))
	switch n.Op() {
	case "AveragePool", "MaxPool", "LpPool":
		w, err := ops.WindowOf(n, nil)
		return err == nil && (w.Ceil || w.Same()) && t.anyDim(n, ops.Span(2, 2+len(w.Kernel)), func(i int, size int64) bool { return miscountsWindows(n, w, i, size) })
	case "ConvTranspose": // it gives up on a result that is smaller than the input, and adds output_padding to SAME
		kernel, _ := sym.Static(t.Of(n.Input(1)).Dims)
		w, err := ops.WindowOf(n, kernel[min(2, len(kernel)):])
		return err == nil && t.anyDim(n, ops.Span(2, 2+len(w.Kernel)), func(i int, size int64) bool {
			return w.OutputShape != nil && w.OutputShape[i] < size || w.OutputShape == nil && w.Same() && w.OutputPadding[i] > 0
		})
	case "Resize", "Upsample": // it scales in float64
		r, err := ops.ResizeOf(n, t, max(x.Rank(), 0))
		return err == nil && r.Scales != nil && t.anyDim(n, r.Axes, func(i int, size int64) bool {
			return math.Floor(float64(size)*float64(r.Scales[i])) != math.Floor(float64(float32(size)*r.Scales[i]))
		})
	case "Range":
		return x.Elem.IsFloat() && t.miscountsSteps(n)
	case "Slice":
		_, err := ops.SliceOf(n, t, max(x.Rank(), 0))
		return errors.Is(err, ops.ErrAmbiguousSlice)
	case "Squeeze": // it takes an empty list for no axis, and the runtime for all
		axes, known := ops.Axes(n, t)
		return known && len(axes) == 0 && (n.Input(1) != nil || ops.Has(n, "axes"))
	case "STFT": // it overlooks that the default is one side
		return !ops.Has(n, "onesided")
	case "Einsum":
		return t.broadcastsLetter(n)
	}
	return false
}

// anyDim tests the fixed ones among some dims of the first input. In a function, a call may fix the others.
func (t *Table) anyDim(n *graph.Node, axes []int, test func(i int, size int64) bool) bool {
	const likely = 64 // more than a stride or the denominator of a scale
	for i, axis := range axes {
		size, fixed := t.Of(n.Input(0)).Dim(axis).Int()
		if fixed && test(i, size) {
			return true
		}
		for size = 1; !fixed && n.Graph().Function() != nil && size <= likely; size++ {
			if test(i, size) {
				return true
			}
		}
	}
	return false
}

func miscountsWindows(n *graph.Node, w ops.Window, i int, size int64) bool {
	const dropsEmptyWindow = 22
	begin, end := w.Padding(i, size)
	room := size + begin + end - w.Extent(i)
	switch {
	case w.Same() && w.Extent(i) != w.Kernel[i]: // the runtime pads as if there were no dilation
		return true
	case !w.Ceil:
		return false
	case room < 0:
		return true
	}
	return (n.Opset() < dropsEmptyWindow || w.Same()) && (room+w.Strides[i]-1)/w.Strides[i]+1 != w.Output(i, size)
}

// miscountsSteps reports whether a Range of floats ends so near a step that the precision decides.
func (t *Table) miscountsSteps(n *graph.Node) bool {
	var operands []float64
	for _, v := range n.Inputs() {
		if value := t.Constant(v); value != nil {
			numbers, _ := value.Float64s()
			operands = append(operands, numbers...)
		}
	}
	if len(operands) != 3 {
		return false
	}
	span, step := operands[1]-operands[0], operands[2]
	exact := math.Ceil(span / step)
	return exact != math.Ceil(float64(float32(span))/step) || exact != math.Ceil(float64(float32(span)/float32(step)))
}

// broadcastsLetter reports whether a letter of an Einsum's result first has the size 1, which inference keeps, and then another.
func (t *Table) broadcastsLetter(n *graph.Node) bool {
	e, err := ops.EinsumOf(n, func(i int) int { return t.Of(n.Input(i)).Rank() })
	if err != nil {
		return false
	}
	first := map[rune]sym.Expr{}
	for i, letters := range e.Operands {
		for axis, letter := range letters {
			size := t.Of(n.Input(i)).Dim(axis)
			if earlier, seen := first[letter]; !seen {
				first[letter] = size
			} else if earlier.Is(1) && size.IsInt() && !size.Is(1) && slices.Contains(e.Result, letter) {
				return true
			}
		}
	}
	return false
}
