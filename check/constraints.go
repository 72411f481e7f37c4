package check

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/query"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// checkConstraints checks what an ONNX operator demands of its attributes and
// inputs together, beyond its schema and what inference needs.
func (c *checker) checkConstraints(n *graph.Node) {
	op := schema.Of(n)
	if op == nil || op.Vendor || n.Domain() != op.Domain || n.Opset() > schema.Newest(n.Domain()) || n.Callee() != nil ||
		query.HasReference(n) && !n.Is("Constant") {
		return
	}
	if n.Domain() == schema.ML {
		c.checkTables(n)
		return
	}
	if c.checkLayouts(n, op); c.faulty[n.ID()] {
		return
	}
	switch n.Op() {
	case "Attention":
		c.checkHeads(n, "q_num_heads", "kv_num_heads", "kv_num_heads")
	case "AveragePool", "LpPool", "MaxPool":
		c.checkPoolPads(n)
	case "BatchNormalization":
		c.checkTrainingOutputs(n)
	case "Col2Im":
		c.checkCol2Im(n)
	case "Constant":
		if len(n.Attrs()) != 1 {
			c.report(&attributeValue, atNode(n), "a Constant has exactly one attribute, such as value, but this one has %d", len(n.Attrs()))
		}
	case "ConstantOfShape":
		if t := n.Attr("value").Tensor(); t != nil && t.Len() != 1 {
			c.report(&attributeValue, atNode(n), "attribute \"value\" has %d elements, but must have one", t.Len())
		}
	case "Conv", "ConvInteger", "ConvTranspose", "QLinearConv":
		if mode := ops.String(n, "auto_pad"); mode != ops.NotSet && mode != "" && len(ops.Ints(n, "pads")) > 0 {
			c.reportWith(&attributeValue, atNode(n), "remove one of the two attributes", "it has pads as well as auto_pad %s", mode)
		}
	case "CumProd", "CumSum":
		c.checkIndices(n, 1, sym.Int(int64(c.of(n.Input(0)).Rank())))
	case "DequantizeLinear", "QuantizeLinear":
		c.checkQuantizationParameters(n)
	case "Div", "Mod":
		c.checkDivisor(n)
	case "Gather", "GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND":
		c.checkIndexing(n)
	case "Gemm":
		c.checkRankAtMost(n, 2, 2)
	case "LayerNormalization", "RMSNormalization":
		c.checkRankAtMost(n, c.of(n.Input(0)).Rank(), 1, 2)
	case "MaxUnpool":
		if _, err := ops.WindowOf(n, nil); err != nil {
			c.report(&attributeValue, atNode(n), "%v", err)
		}
	case "ReverseSequence":
		c.checkReverseSequence(n)
	case "RotaryEmbedding":
		c.checkHeads(n, "num_heads")
	case "Split":
		if op.Since >= 18 && (n.Input(1) != nil) == ops.Has(n, "num_outputs") {
			c.report(&attributeValue, atNode(n), "from opset 18 a Split has either the input split or the attribute num_outputs")
		}
	case "TensorScatter":
		c.checkTensorScatter(n)
	}
}

func (c *checker) checkCol2Im(n *graph.Node) {
	if block, known := c.of(n.Input(2)).Ints(); known && len(block) > 0 {
		if _, err := ops.WindowOf(n, block); err != nil {
			c.report(&attributeValue, atNode(n), "%v", err)
		}
	}
}

func (c *checker) checkTensorScatter(n *graph.Node) {
	cache, update, positions := c.of(n.Input(0)), c.of(n.Input(1)), c.of(n.Input(2))
	if !cache.Ranked {
		return
	}
	axis, err := ops.AxisOf(n, cache.Rank())
	if err != nil || axis == 0 {
		c.report(&attributeValue, atNode(n), "axis %d is not one of those after the batch, for rank %d", ops.Int(n, "axis"), cache.Rank())
		return
	}
	fits := !update.Ranked || update.Rank() == cache.Rank()
	for i, d := range cache.Dims {
		fits = fits && (i == axis || !sym.Differ(d, update.Dim(i)))
	}
	if !fits || positions.Ranked && (positions.Rank() != 1 || sym.Differ(positions.Dim(0), cache.Dim(0))) {
		c.report(&shapeMismatch, atNode(n), "the update may differ from the cache only along the axis, with one position for each sequence; %s", c.describeInputs(n))
	}
}

// checkHeads checks that each input of rank 3 can be divided into the number of heads that the attribute for it gives.
func (c *checker) checkHeads(n *graph.Node, attributes ...string) {
	for i, name := range attributes {
		f, heads := c.of(n.Input(i)), ops.Int(n, name)
		if size, fixed := f.Dim(2).Int(); f.Rank() == 3 && (heads < 1 || fixed && size%heads != 0) {
			c.report(&attributeValue, atNode(n), "%s is %d, which does not divide the last dim of %q, %s", name, heads, n.Input(i).Name(), f.Type())
			return
		}
	}
}

func (c *checker) checkPoolPads(n *graph.Node) {
	w, err := ops.WindowOf(n, nil)
	for i := 0; err == nil && i < len(w.Kernel); i++ {
		if max(w.Begin[i], w.End[i]) >= w.Extent(i) {
			c.report(&attributeValue, atNode(n), "pads %v must be smaller than the window, %v", ops.Ints(n, "pads"), w.Kernel)
			return
		}
	}
}

func (c *checker) checkTrainingOutputs(n *graph.Node) {
	want, count := 1, len(n.Outputs())
	switch {
	case ops.Version(n) < 14 && count > 1:
		want = 5
	case ops.Int(n, "training_mode") != 0:
		want = 3
	}
	if count != want {
		c.report(&outputCount, atNode(n), "it has %d outputs, but must have %d; only training gives more than one", count, want)
	}
}

func (c *checker) checkRankAtMost(n *graph.Node, rank int, inputs ...int) {
	for _, i := range inputs {
		if rank >= 0 && c.of(n.Input(i)).Rank() > rank {
			c.report(&shapeMismatch, atNode(n), "input %d may have at most rank %d; %s", i, rank, c.describeInputs(n))
		}
	}
}

func (c *checker) checkReverseSequence(n *graph.Node) {
	x, lengths, batch := c.of(n.Input(0)), c.of(n.Input(1)), ops.Int(n, "batch_axis")
	switch {
	case batch == ops.Int(n, "time_axis"):
		c.report(&attributeValue, atNode(n), "batch_axis and time_axis are both %d", batch)
	case x.Ranked && x.Rank() < 2, lengths.Ranked && (lengths.Rank() != 1 || sym.Differ(lengths.Dim(0), x.Dim(int(batch)))):
		c.report(&shapeMismatch, atNode(n), "it needs one length for each sequence of the batch; %s", c.describeInputs(n))
	}
}

func (c *checker) checkDivisor(n *graph.Node) {
	const flooredFloats = 28 // the opset from which Mod takes floats without fmod
	if elem := c.of(n.Input(1)).Elem; n.Is("Mod") && elem.IsFloat() && ops.Int(n, "fmod") == 0 && n.Opset() < flooredFloats {
		c.reportWith(&attributeValue, atNode(n), "set fmod to 1, with which the result has the sign of the dividend",
			"attribute \"fmod\" is 0, which is for integers, but the inputs are %v", elem)
	}
	if c.of(n.Input(1)).Elem.IsInteger() {
		if divisors, _ := c.numbers(n.Input(1)); slices.Contains(divisors, 0) {
			c.report(&inputValue, atNode(n), "the integer divisor %q holds 0", n.Input(1).Name())
		}
	}
}
