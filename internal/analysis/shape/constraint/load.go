package constraint

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
)

// checkAtLoad has the demands that ONNX's inference or the constructor of a kernel enforces.
func (s *site) checkAtLoad() {
	n := s.node
	switch {
	case s.checkLayouts(layoutsAtLoad(n)):
		return
	case n.Domain() == schema.ML:
		s.checkTables()
		return
	case s.op.Vendor:
		s.checkVendorAtLoad()
		return
	}
	switch n.Op() {
	case "Attention":
		s.checkHeadCounts("q_num_heads", "kv_num_heads")
	case "BatchNormalization":
		s.checkTrainingOutputs()
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		s.checkAtLeast(0, 1)
	case "CenterCropPad":
		s.checkFilled("axes")
		if axes := cmp.Or(len(ops.Ints(n, "axes")), s.in(0).Rank()); axes >= 0 && sym.Differ(s.in(1).Count(), sym.Int(int64(axes))) &&
			(s.isStored(1) || !s.in(1).Count().Is(1)) {
			s.fail(InputShape, "the shape must have %d values, one for each axis", axes)
		}
	case "Col2Im":
		if block, known := s.in(2).Ints(); known && len(block) > 0 && slices.Min(block) > 0 && !ops.AnyNegative(ops.Ints(n, "pads")) {
			s.checkWindow(block)
		}
	case "ConstantOfShape":
		if t := n.Attr("value").Tensor(); t != nil && t.Len() != 1 {
			s.fail(AttributeValue, "attribute \"value\" has %d elements, but must have one", t.Len())
		} else if t != nil && len(t.Shape()) != 1 {
			s.failWith(AttributeValue, "give the value the shape [1]", "attribute \"value\" has rank %d, but must be a vector of one element", len(t.Shape()))
		}
	case "Conv", "ConvInteger", "ConvTranspose", "DeformConv", "QLinearConv":
		s.checkConvolution()
	case "DFT":
		s.checkFourier()
	case "Flatten":
		if axis := s.intAttr("axis"); axis < 0 && s.op.Since < 11 {
			s.fail(AttributeValue, "axis is %d, but may be negative only from opset 11", axis)
		}
	case "GRU", "LSTM", "RNN":
		s.checkActivations()
	case "Hardmax", "LogSoftmax", "Softmax":
		if s.op.Since >= 11 {
			s.checkLayouts("_,*")
		}
	case "LayerNormalization", "RMSNormalization":
		if axis, rank := s.intAttr("axis"), s.in(0).Rank(); rank >= 0 && axis < -int64(rank) {
			s.fail(AttributeValue, "axis %d is out of range for rank %d", axis, rank)
		}
	case "MaxRoiPool":
		if count, scale := len(ops.Ints(n, "pooled_shape")), ops.Float(n, "spatial_scale"); count != 2 || scale <= 0 {
			s.fail(AttributeValue, "it needs two values in pooled_shape and a positive spatial_scale, but has %d and %v", count, scale)
		}
	case "MaxUnpool":
		s.checkWindow(nil)
		if rank := len(ops.Ints(n, "kernel_shape")) + 2; s.in(0).Ranked && s.in(0).Rank() != rank || sym.Differ(s.in(2).Count(), sym.Int(int64(rank))) {
			s.fail(InputShape, "with this kernel_shape, the input and the output must have rank %d", rank)
		}
	case "Range":
		if s.isStored(0) && s.isStored(1) && s.isStored(2) {
			s.checkLayouts("| | |")
		}
	case "Resize":
		if axes, sizes := cmp.Or(len(ops.Ints(n, "axes")), s.in(0).Rank()), s.in(3).Count(); axes > 0 && !sizes.Is(0) && sym.Differ(sizes, sym.Int(int64(axes))) {
			s.fail(InputShape, "sizes must have %d values, one for each axis", axes)
		}
	case "ReverseSequence":
		if batch := s.intAttr("batch_axis"); batch == s.intAttr("time_axis") {
			s.fail(AttributeValue, "batch_axis and time_axis are both %d", batch)
		}
	case "RotaryEmbedding":
		s.checkHeadCounts("num_heads")
	case "Scan":
		s.checkScan()
	case "Slice":
		s.checkSliceLists()
	case "Split":
		if s.checkFilled("split"); s.op.Since >= 18 && (s.input(1) != nil) == ops.Has(n, "num_outputs") {
			s.fail(AttributeValue, "from opset 18 a Split has either the input split or the attribute num_outputs")
		}
	case "SplitToSequence":
		s.checkSplitSizes()
	case "STFT":
		if length, _ := s.in(3).Ints(); len(length) == 1 && s.isStored(3) && sym.Differ(s.in(2).Dim(0), sym.Int(length[0])) {
			s.fail(InputShape, "the window must have %d values, as frame_length says", length[0])
		}
	case "TensorScatter":
		s.checkTensorScatter()
	case "TfIdfVectorizer":
		s.checkNGrams()
	case "TopK":
		if k := s.intAttr("k"); k < 1 && ops.Has(n, "k") {
			s.fail(AttributeValue, "k is %d, but must be at least 1", k)
		}
	case "Upsample":
		if scales := ops.Floats(n, "scales"); len(scales) > 0 && slices.Min(scales) < 1 {
			s.failWith(AttributeValue, "shrink with Resize", "scales %v holds a value below 1", scales)
		} else if s.isStored(1) {
			s.checkAtLeast(1, 1)
		}
	}
}

// checkHeadCounts checks that a node whose input has rank 3 says how many heads are in it.
func (s *site) checkHeadCounts(attributes ...string) {
	for _, name := range attributes {
		if heads := s.intAttr(name); heads == 0 && s.in(0).Rank() == 3 {
			s.fail(AttributeValue, "%s is %d, but must be at least 1 for an input of rank 3", name, heads)
		}
	}
}

func (s *site) checkWindow(kernel []int64) {
	if _, err := ops.WindowOf(s.node, kernel); err != nil {
		s.fail(AttributeValue, "%v", err)
	}
}

func (s *site) checkConvolution() {
	if mode := ops.String(s.node, "auto_pad"); mode != ops.NotSet && mode != "" && len(ops.Ints(s.node, "pads")) > 0 {
		s.failWith(AttributeValue, "remove one of the two attributes", "it has pads as well as auto_pad %s", mode)
	}
	x, w := s.in(0), s.in(max(s.op.InputIndex("W"), s.op.InputIndex("w")))
	if x.Ranked && w.Ranked && (x.Rank() < 3 || w.Rank() == 0 || w.Rank() != x.Rank() && !ops.Has(s.node, "kernel_shape")) {
		s.fail(InputShape, "the input and the weights must have one rank, of at least 3")
	}
	for _, a := range s.node.Attrs() {
		want := x.Rank() - 2
		switch a.Name() {
		case "pads":
			want *= 2
		case "dilations", "kernel_shape", "output_padding", "strides":
		case "output_shape":
			if len(a.Ints()) == x.Rank() {
				continue
			}
		default:
			continue
		}
		if x.Ranked && len(a.Ints()) != want {
			s.fail(AttributeValue, "%s has %d values, but an input of rank %d needs %d", a.Name(), len(a.Ints()), x.Rank(), want)
		}
	}
}

func (s *site) checkFilled(name string) {
	if a := s.node.Attr(name); a != nil && len(a.Ints()) == 0 {
		s.failWith(AttributeValue, "remove the attribute to get its default", "attribute %q is empty", name)
	}
}

func (s *site) checkSliceLists() {
	if s.op.Since >= 10 {
		if s.isStored(1) && s.isStored(2) && (s.input(3) == nil || s.isStored(3)) && (s.input(4) == nil || s.isStored(4)) {
			for i := 2; i < len(s.inputs); i++ {
				if sym.Differ(s.in(i).Count(), s.in(1).Count()) {
					s.fail(InputShape, "starts, ends, axes and steps must be equally long")
				}
			}
		}
		return
	}
	for _, a := range s.node.Attrs() {
		if starts := len(ops.Ints(s.node, "starts")); len(a.Ints()) != starts {
			s.fail(AttributeValue, "%s has %d values, but starts has %d", a.Name(), len(a.Ints()), starts)
		}
	}
}

func (s *site) checkFourier() {
	parts, inverse := s.in(0).Dim(-1), s.intAttr("inverse") != 0
	switch {
	case s.intAttr("onesided") == 0:
	case inverse && sym.Differ(parts, sym.Int(2)):
		s.fail(InputShape, "the inverse of a one-sided transform needs a complex input, whose last dim is 2")
	case !inverse && sym.Differ(parts, sym.Int(1)):
		s.fail(InputShape, "a one-sided transform needs a real input, whose last dim is 1")
	}
}

func (s *site) checkActivations() {
	want, count := map[string]int{"RNN": 1, "GRU": 2, "LSTM": 3}[s.node.Op()], len(s.node.Attr("activations").Texts())
	if ops.String(s.node, "direction") == "bidirectional" {
		want *= 2
	}
	// RNN's default names two, whatever its direction.
	if count != 0 && count != want && (count != 2 || want != 1) {
		s.fail(AttributeValue, "it has %d activations, but needs %d", count, want)
	}
	if clip := s.node.Attr("clip").Float(); clip < 0 && !s.node.Is("RNN") {
		s.fail(AttributeValue, "clip is %v, but a threshold cannot be negative", clip)
	}
}

func (s *site) checkSplitSizes() {
	x, split := s.in(0), s.in(1)
	axis, err := ops.AxisOf(s.node, x.Rank())
	sizes, known := split.Ints()
	if err != nil || !known || split.Rank() != 1 {
		return
	}
	var sum int64
	for _, size := range sizes {
		sum += size
	}
	if sym.Differ(x.Dim(axis), sym.Int(sum)) {
		s.fail(InputValue, "the sizes in %q add up to %d, but axis %d has size %s", s.input(1).Name(), sum, axis, x.Dim(axis))
	}
}

func (s *site) checkNGrams() {
	n := s.node
	least, most, counts := s.intAttr("min_gram_length"), s.intAttr("max_gram_length"), ops.Ints(n, "ngram_counts")
	pool, indexes := int64(cmp.Or(len(ops.Strings(n, "pool_strings")), len(ops.Ints(n, "pool_int64s")))), len(ops.Ints(n, "ngram_indexes"))
	switch weights := len(ops.Floats(n, "weights")); {
	case least > most || most > int64(len(counts)):
		s.fail(AttributeValue, "the n-grams have lengths from %d to %d, and ngram_counts describes those up to %d", least, most, len(counts))
	case pool == 0 || indexes == 0:
		s.fail(AttributeValue, "its pool and ngram_indexes must not be empty")
	case weights > 0 && weights != indexes:
		s.fail(AttributeValue, "weights has %d values, but ngram_indexes has %d", weights, indexes)
	}
	starts := append(slices.Clone(counts), pool)
	for i := range counts {
		if length := starts[i+1] - starts[i]; length < 0 || length%int64(i+1) != 0 {
			s.fail(AttributeValue, "ngram_counts %v does not divide the pool of %d into whole n-grams", counts, pool)
		}
	}
}

func (s *site) checkTensorScatter() {
	cache, update, positions := s.in(0), s.in(1), s.in(2)
	if !cache.Ranked {
		return
	}
	axis, err := ops.AxisOf(s.node, cache.Rank())
	if err != nil || axis == 0 {
		s.fail(AttributeValue, "axis %d is not one of those after the batch, for rank %d", s.intAttr("axis"), cache.Rank())
		return
	}
	fits := !update.Ranked || update.Rank() == cache.Rank()
	for i, d := range cache.Dims {
		fits = fits && (i == axis || !sym.Differ(d, update.Dim(i)))
	}
	if !fits || positions.Ranked && (positions.Rank() != 1 || sym.Differ(positions.Dim(0), cache.Dim(0))) {
		s.fail(InputShape, "the update may differ from the cache only along the axis, with one position for each sequence")
	}
}

func (s *site) checkTrainingOutputs() {
	want, count := 1, len(s.node.Outputs())
	switch {
	case ops.Version(s.node) < 14 && count > 1:
		want = 5
	case s.intAttr("training_mode") != 0:
		want = 3
	}
	if count != want {
		s.fail(OutputCount, "it has %d outputs, but must have %d; only training gives more than one", count, want)
	}
}
