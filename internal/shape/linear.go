package shape

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func matMul(c *Call) { c.multiply(c.in(0), c.in(1)) }

func qLinearMatMul(c *Call) { c.multiply(c.in(0), c.in(3)) }

// multiply gives output 0 the shape of NumPy's matrix product.
func (c *Call) multiply(x, y *Fact) {
	if !x.Ranked || !y.Ranked {
		return
	}
	a, b := x.Dims, y.Dims
	if len(a) == 0 || len(b) == 0 {
		c.fail("shapes %s and %s cannot be multiplied: one is a scalar", formatDims(a), formatDims(b))
		return
	}
	if inner := b[max(len(b)-2, 0)]; sym.Differ(a[len(a)-1], inner) {
		c.fail("shapes %s and %s cannot be multiplied: %s columns meet %s rows", formatDims(a), formatDims(b), a[len(a)-1], inner)
	}
	batch := c.broadcastDims(a[:max(len(a)-2, 0)], b[:max(len(b)-2, 0)])
	dims := append(make([]sym.Expr, 0, len(batch)+2), batch...)
	if len(a) > 1 {
		dims = append(dims, a[len(a)-2])
	}
	if len(b) > 1 {
		dims = append(dims, b[len(b)-1])
	}
	c.set(0, dims...)
}

func gemm(c *Call) { c.gemm(0, 1, 2) }

func (c *Call) gemm(left, right, bias int) {
	a, b := c.dims(left, 2), c.dims(right, 2)
	if ops.Int(c.Node, "transA") != 0 {
		a = []sym.Expr{a[1], a[0]}
	}
	if ops.Int(c.Node, "transB") != 0 {
		b = []sym.Expr{b[1], b[0]}
	}
	if c.Runtime && c.schema.Since < 13 && (!c.in(left).Ranked || !c.in(right).Ranked) {
		return
	}
	c.agree("the columns of A and the rows of B", a[1], b[0])
	c.set(0, a[0], b[1])
	c.broadcastsTo(bias, c.Out[0].Dims)
}

func det(c *Call) {
	if x, ok := c.atLeast(0, 2); ok {
		c.agree("the rows and columns", x[len(x)-2], x[len(x)-1])
		c.set(0, x[:len(x)-2]...)
	}
}

// einsumLabels holds the sizes that an equation's letters and its ellipsis stand for.
type einsumLabels struct {
	letters  [128]sym.Expr
	uses     [128]int
	ellipsis []sym.Expr
}

func einsum(c *Call) {
	equation := strings.ReplaceAll(ops.String(c.Node, "equation"), " ", "")
	left, result, explicit := strings.Cut(equation, "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(c.In) {
		c.failAttribute("equation %q has %d operands, but the node has %d inputs", equation, len(terms), len(c.In))
		return
	}
	var labels einsumLabels
	for i, term := range terms {
		if !c.in(i).Ranked || !labels.bind(c, term, c.in(i).Dims) {
			return
		}
	}
	if !explicit {
		result = labels.implicitResult()
	}
	var dims []sym.Expr
	for _, label := range []byte(strings.Replace(result, "...", ".", 1)) {
		switch {
		case label == '.':
			dims = append(dims, labels.ellipsis...)
		case label >= 128 || labels.uses[label] == 0:
			c.failAttribute("equation %q has a label in its result that no operand has", equation)
			return
		default:
			dims = append(dims, labels.letters[label])
		}
	}
	c.set(0, dims...)
}

func (l *einsumLabels) bind(c *Call, term string, dims []sym.Expr) bool {
	before, after, open := strings.Cut(term, "...")
	letters := before + after
	if strings.ContainsFunc(letters, func(r rune) bool { return r >= 128 || r|0x20 < 'a' || r|0x20 > 'z' }) {
		c.failAttribute("%q in the equation may hold only letters and one ellipsis", term)
		return false
	}
	if len(letters) > len(dims) || (!open && len(letters) != len(dims)) {
		c.fail("%q in the equation does not fit shape %s", term, formatDims(dims))
		return false
	}
	l.ellipsis = c.broadcastDims(l.ellipsis, dims[len(before):len(dims)-len(after)])
	for i, d := range slices.Concat(dims[:len(before)], dims[len(dims)-len(after):]) {
		label := letters[i]
		if l.uses[label]++; l.uses[label] > 1 {
			var ok bool
			if d, ok = c.broadcastDim(l.letters[label], d); !ok {
				c.fail("label %q of the equation stands for different sizes", label)
			} else if c.Runtime && !d.IsInt() {
				d = l.letters[label]
			}
		}
		l.letters[label] = d
	}
	return true
}

func (l *einsumLabels) implicitResult() string {
	result := []byte("...")
	for label, uses := range l.uses {
		if uses == 1 {
			result = append(result, byte(label))
		}
	}
	return string(result)
}

// recurrent serves RNN, GRU and LSTM.
func recurrent(c *Call) {
	x := c.dims(0, 3)
	directions := one
	if ops.String(c.Node, "direction") == "bidirectional" {
		directions = two
	}
	hidden := c.in(2).Dim(2)
	if ops.Has(c.Node, "hidden_size") {
		hidden = c.intAttr("hidden_size")
	} else if c.Runtime || c.Node.Domain() != "" {
		hidden = sym.Expr{}
	}
	if c.Node.Domain() == "" {
		rows := sym.Mul(hidden, gates(c.Node.Op()))
		c.expect(1, directions, rows, x[2])
		c.expect(2, directions, rows, hidden)
		c.expect(3, directions, sym.Mul(rows, two))
	}
	all, last := []sym.Expr{x[0], directions, x[1], hidden}, []sym.Expr{directions, x[1], hidden}
	if ops.Int(c.Node, "layout") != 0 {
		all, last = []sym.Expr{x[0], x[1], directions, hidden}, []sym.Expr{x[0], directions, hidden}
	}
	c.set(0, all...)
	c.set(1, last...)
	c.set(2, last...)
}

func gates(op string) sym.Expr {
	switch op {
	case "LSTM":
		return sym.Int(4)
	case "GRU":
		return sym.Int(3)
	}
	return one
}

func batchNorm(c *Call) {
	sameShape(c)
	channels := c.in(0).Dim(1)
	if c.in(0).Rank() == 1 {
		channels = one
	}
	if c.Node.Opset() < 9 && ops.Has(c.Node, "spatial") && ops.Int(c.Node, "spatial") == 0 {
		return
	}
	for i := 1; i <= 4; i++ {
		c.expect(i, channels)
	}
	if !c.Runtime || c.Node.Opset() >= 14 {
		for i := 1; i < len(c.Out); i++ {
			c.set(i, firstKnown(channels, c.in(1).Dim(0)))
		}
	}
}

func instanceNorm(c *Call) {
	sameShape(c)
	c.expect(1, c.in(0).Dim(1))
	c.expect(2, c.in(0).Dim(1))
}

func groupNorm(c *Call) {
	sameShape(c)
	groups, ok := c.positiveAttr("num_groups")
	if !ok {
		return
	}
	c.divide("the channels", c.in(0).Dim(1), groups)
	if c.Node.Opset() >= 21 {
		instanceNorm(c)
	}
}

// layerNorm also serves the RMS forms. Later outputs are statistics over the normalised dims.
func layerNorm(c *Call) {
	sameShape(c)
	for i := 1; i < len(c.Out); i++ {
		c.setElem(i, c.typeAttr("stash_type", tensorvalue.Float32))
	}
	x := c.in(0)
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	for i := 1; i < len(c.In); i++ {
		if !sym.Differ(c.in(i).Count(), sym.Product(x.Dims[axis:]...)) {
			continue // runtimes take a flat scale too
		}
		c.broadcastsTo(i, x.Dims)
	}
	for i := 1; i < len(c.Out); i++ {
		c.set(i, slices.Concat(x.Dims[:axis], slices.Repeat([]sym.Expr{one}, x.Rank()-axis))...)
	}
}

func loss(c *Call) {
	if ops.String(c.Node, "reduction") == "none" {
		c.like(0, c.in(1))
	} else {
		c.set(0)
	}
	c.like(1, c.in(0))
}
