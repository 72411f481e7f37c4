package constraint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// checkAtRun has the demands that only the kernel's computation enforces, if anything does.
func (s *site) checkAtRun() {
	n, zero, one := s.node, sym.Int(0), sym.Int(1)
	switch {
	case s.op.Vendor:
		s.checkVendorAtRun()
		return
	case n.Domain() == schema.ML:
		s.checkFeatures()
		return
	}
	switch n.Op() {
	case "AffineGrid":
		s.checkAtLeast(1, 1)
	case "ArgMax", "ArgMin":
		if axis := s.intAttr("axis"); s.in(0).Dim(int(axis)).Is(0) {
			s.fail(InputShape, "axis %d is empty, so there is no place to give", axis)
		}
	case "Attention":
		s.checkAttention()
	case "AveragePool", "LpPool", "MaxPool": // the CPU's profile knows that its kernels see this sooner
		s.checkPoolPads()
	case "Col2Im":
		s.checkCol2Im()
	case "Constant":
		if len(n.Attrs()) != 1 {
			s.fail(AttributeValue, "a Constant has exactly one attribute, such as value, but this one has %d", len(n.Attrs()))
		}
	case "ConvTranspose":
		s.checkTransposedWindow()
	case "CumProd", "CumSum":
		s.checkIndices(1, sym.Int(int64(s.in(0).Rank())))
	case "DeformConv":
		s.checkOffsetField()
	case "DequantizeLinear", "QuantizeLinear":
		s.checkQuantizationParameters()
	case "DFT":
		s.checkAtLeast(1, 1)
	case "Div", "Mod":
		s.checkDivisor()
	case "Dropout":
		s.checkDropoutRatio()
	case "Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND":
		s.checkIndexing()
	case "Gemm":
		s.checkRankAtMost(2, 2)
	case "GRU", "LSTM", "RNN":
		s.checkRecurrence()
	case "Hardmax", "LogSoftmax", "Softmax":
		if _, err := ops.AxisOf(n, s.in(0).Rank()); err != nil && s.in(0).Ranked {
			s.fail(AttributeValue, "%v", err)
		}
	case "LayerNormalization", "RMSNormalization":
		s.checkRankAtMost(s.in(0).Rank(), 1, 2)
	case "MatMulInteger":
		s.checkOneOrEach(s.in(0).Dim(-2), 2)
		s.checkOneOrEach(s.in(1).Dim(-1), 3)
	case "MaxUnpool":
		s.checkUnpooled()
	case "MelWeightMatrix":
		s.checkAtLeast(2, 1)
		s.checkAtLeast(3, 0)
		s.checkAtLeast(4, 0)
	case "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss":
		s.checkClasses()
	case "NonMaxSuppression":
		s.checkBetween(3, zero, one)
	case "OneHot":
		s.checkAtLeast(1, 1)
	case "Pad":
		s.checkPadSource()
	case "QLinearMatMul":
		s.checkOneOrEach(s.in(0).Dim(-2), 1, 2)
		s.checkOneOrEach(s.in(3).Dim(-1), 4, 5)
	case "RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike":
		s.checkDistribution()
	case "Range":
		if s.in(0).IsConstant() && s.in(1).IsConstant() && s.in(2).IsConstant() { // once they are folded, inference looks
			s.checkLayouts("=| =| =|")
		}
		if s.holdsZero(2) {
			s.fail(InputValue, "the step %q is 0", s.input(2).Name())
		}
	case "ReverseSequence":
		s.checkBetween(1, zero, s.in(0).Dim(int(s.intAttr("time_axis"))))
	case "RoiAlign":
		s.checkOffsets(2, s.in(0).Dim(0))
	case "RotaryEmbedding":
		s.checkRotation()
	case "Split":
		if size, fixed := s.in(0).Dim(int(s.intAttr("axis"))).Int(); fixed && s.intAttr("num_outputs") > size {
			s.fail(AttributeValue, "num_outputs is %d, but the axis has size %d", s.intAttr("num_outputs"), size)
		}
	case "SplitToSequence":
		if s.checkAtLeast(1, 0); s.in(1).Rank() == 0 {
			s.checkAtLeast(1, 1)
		}
	case "STFT":
		s.checkAtLeast(1, 1)
		s.checkAtLeast(3, 1)
		if s.input(2) == nil && s.input(3) == nil {
			s.fail(InputCount, "it needs a window or a frame_length")
		}
	case "TensorScatter":
		if s.checkAtLeast(2, 0); ops.String(n, "mode") == "linear" {
			axis := int(s.intAttr("axis"))
			s.checkBetween(2, zero, sym.Sub(s.in(0).Dim(axis), s.in(1).Dim(axis)))
		}
	case "Transpose":
		if ops.Has(n, "perm") && len(ops.Ints(n, "perm")) == 0 && s.in(0).Rank() > 0 {
			s.failWith(AttributeValue, "remove the attribute to reverse the axes", "attribute \"perm\" is empty")
		}
	}
}

// checkHeads checks that each input of rank 3 can be divided into the number of heads that the attribute for it gives.
func (s *site) checkHeads(attributes ...string) {
	for i, name := range attributes {
		f, heads := s.in(i), s.intAttr(name)
		if size, fixed := f.Dim(2).Int(); f.Rank() == 3 && (heads < 1 || fixed && size%heads != 0) {
			s.fail(AttributeValue, "%s is %d, which does not divide the last dim of %q, %s", name, heads, s.node.Input(i).Name(), f.Type())
			return
		}
	}
}

func (s *site) checkRankAtMost(rank int, inputs ...int) {
	for _, i := range inputs {
		if rank >= 0 && s.in(i).Rank() > rank {
			s.fail(InputShape, "input %d may have at most rank %d", i, rank)
		}
	}
}

func (s *site) checkDivisor() {
	const flooredFloats = 28 // the opset from which Mod takes floats without fmod
	if elem := s.in(1).Elem; s.node.Is("Mod") && elem.IsFloat() && s.intAttr("fmod") == 0 && s.node.Opset() < flooredFloats {
		s.failWith(AttributeValue, "set fmod to 1, with which the result has the sign of the dividend",
			"attribute \"fmod\" is 0, which is for integers, but the inputs are %v", elem)
	}
	if s.in(1).Elem.IsInteger() && s.holdsZero(1) {
		s.fail(InputValue, "the integer divisor %q holds 0", s.input(1).Name())
	}
}

// checkPadSource checks that a Pad which copies elements has some.
func (s *site) checkPadSource() {
	if !s.in(0).Ranked {
		return
	}
	pad, err := ops.PadOf(s.node, s.of, s.in(0).Rank())
	for axis := 0; err == nil && pad.Mode != "constant" && axis < len(pad.Begin); axis++ {
		if s.in(0).Dim(axis).Is(0) && pad.Begin[axis]+pad.End[axis] > 0 {
			s.fail(InputShape, "axis %d is empty, so mode %s has nothing to copy", axis, pad.Mode)
		}
	}
}

func (s *site) checkDropoutRatio() {
	for _, r := range s.columns(s.input(1), 1) {
		if r.least < 0 || r.most >= 1 || r.hasNaN {
			s.fail(InputValue, "the ratio %q must be at least 0 and below 1", s.input(1).Name())
		}
	}
}

func (s *site) checkAttention() {
	s.checkHeads("q_num_heads", "kv_num_heads", "kv_num_heads")
	q, k, mask, total := s.in(0), s.in(1), s.in(3), s.in(1).Dim(-2)
	if s.input(4) != nil {
		total = sym.Add(total, s.in(4).Dim(2))
	}
	switch rows, columns := mask.Dim(-2), mask.Dim(-1); {
	case q.Ranked && s.in(2).Ranked && q.Rank() != s.in(2).Rank():
		s.fail(InputShape, "Q and V must have the same rank")
	case mask.Rank() > 4, sym.Differ(rows, sym.Int(1)) && sym.Differ(rows, q.Dim(-2)), columns.IsInt() && total.IsInt() && sym.Less(total, columns):
		s.fail(InputShape, "the mask must broadcast to [batch, heads, queries, keys]")
	}
	for i, name := range []string{"q_num_heads", "kv_num_heads"} {
		if heads := s.intAttr(name); heads > 0 && s.in(i).Rank() == 4 && sym.Differ(s.in(i).Dim(1), sym.Int(heads)) {
			s.fail(AttributeValue, "%s is %d, but %q has %s heads", name, heads, s.input(i).Name(), s.in(i).Dim(1))
		}
	}
	s.checkTogether(4, 5)
	s.checkBetween(6, sym.Int(0), k.Dim(-2))
}

func (s *site) checkRotation() {
	s.checkHeads("num_heads")
	width, heads := s.in(0).Dim(-1), s.intAttr("num_heads")
	if s.in(0).Rank() == 3 && heads > 0 {
		width = sym.FloorDiv(width, sym.Int(heads))
	}
	if rotated := sym.Int(s.intAttr("rotary_embedding_dim")); width.IsInt() && sym.Less(width, rotated) {
		s.fail(AttributeValue, "rotary_embedding_dim is %s, but a head has only %s elements", rotated, width)
	} else if !rotated.Is(0) {
		width = rotated
	}
	if half := sym.FloorDiv(width, sym.Int(2)); half.IsInt() && sym.Differ(s.in(1).Dim(-1), half) {
		s.fail(InputShape, "the last dim of the caches must be %s, half of what is rotated", half)
	}
	if s.input(3) == nil {
		s.checkLayouts("_ _,_,_ _,_,_")
		return
	}
	s.checkLayouts("_ _,_ _,_")
	s.checkOffsets(3, s.in(1).Dim(0))
}

func (s *site) checkRecurrence() {
	s.checkBetween(4, sym.Int(0), s.in(0).Dim(int(s.intAttr("layout"))))
	if hidden := s.in(2).Dim(2); hidden.IsInt() && sym.Differ(s.in(7).Dim(1), sym.Mul(sym.Int(3), hidden)) {
		s.fail(InputShape, "the peepholes must be three times as long as the hidden state")
	}
}

func (s *site) checkTransposedWindow() {
	if group, channels := s.intAttr("group"), s.in(0).Dim(1); group > 0 && channels.IsInt() && !sym.Mod(channels, sym.Int(group)).Is(0) {
		s.fail(AttributeValue, "group is %d, which does not divide the %s channels", group, channels)
	}
	kernel, _ := s.in(1).Static()
	w, err := ops.WindowOf(s.node, kernel[min(2, len(kernel)):])
	for i := 0; err == nil && i < len(w.Kernel); i++ {
		if w.OutputPadding[i] >= max(w.Strides[i], w.Dilations[i]) {
			s.fail(AttributeValue, "output_padding %v must be smaller than the strides or the dilations", w.OutputPadding)
		}
	}
}

// places returns how many positions a window takes along each of the sizes, or nil if that is not known.
func (s *site) places(kernel []int64, sizes []int64) (counts []int64) {
	w, err := ops.WindowOf(s.node, kernel)
	for i := 0; err == nil && len(sizes) == len(w.Kernel) && i < len(sizes); i++ {
		counts = append(counts, w.Output(i, sizes[i]))
	}
	return counts
}

func (s *site) checkCol2Im() {
	s.checkAtLeast(1, 1)
	s.checkAtLeast(2, 1)
	image, _ := s.in(1).Ints()
	block, _ := s.in(2).Ints()
	if counts := s.places(block, image); counts != nil && sym.Differ(s.in(0).Dim(2), sym.Int(ops.Product(counts))) {
		s.fail(InputShape, "the input must have a column for each of the %d places of the block in the image", ops.Product(counts))
	}
}

func (s *site) checkOffsetField() {
	x, static := sym.Static(s.in(0).Dims[min(2, len(s.in(0).Dims)):])
	weights, _ := s.in(1).Static()
	if !static || len(weights) < 3 {
		return
	}
	taps := s.intAttr("offset_group") * ops.Product(weights[2:])
	if counts := s.places(weights[2:], x); counts != nil && taps > 0 && slices.Min(counts) >= 0 {
		field := strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", ",")
		s.checkLayouts(fmt.Sprintf("_ _ _,%d,%s _ _,%d,%s", taps*int64(len(x)), field, taps, field))
	}
}

func (s *site) checkUnpooled() {
	if sizes, known := s.in(2).Ints(); known {
		s.checkOffsets(1, sym.Int(ops.Product(sizes)))
		return
	}
	s.checkAtLeast(1, 0)
	x, static := s.in(0).Static()
	if w, err := ops.WindowOf(s.node, nil); err == nil && static && s.input(2) == nil && len(x) == len(w.Kernel)+2 {
		count := x[0] * x[1]
		for i, size := range x[2:] {
			output, _, _ := w.Transposed(i, size)
			count *= output
		}
		s.checkOffsets(1, sym.Int(count))
	}
}

func (s *site) checkDistribution() {
	if scale, low, high := ops.Float(s.node, "scale"), ops.Float(s.node, "low"), ops.Float(s.node, "high"); scale < 0 {
		s.fail(AttributeValue, "scale is %v, but a deviation cannot be negative", scale)
	} else if low > high {
		s.fail(AttributeValue, "low is %v, which is above high, %v", low, high)
	}
}

func (s *site) checkPoolPads() {
	w, err := ops.WindowOf(s.node, nil)
	for i := 0; err == nil && i < len(w.Kernel); i++ {
		if max(w.Begin[i], w.End[i]) >= w.Extent(i) {
			s.fail(AttributeValue, "pads %v must be smaller than the window, %v", ops.Ints(s.node, "pads"), w.Kernel)
			return
		}
	}
}
