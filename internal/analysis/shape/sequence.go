package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxItems is the length of the longest sequence whose items are followed one by one.
const maxItems = 256

// Sequence returns the Fact for a sequence of that length, for each item of which item holds.
func Sequence(item *Fact, length sym.Expr) *Fact {
	return &Fact{Kind: graph.SequenceKind, Contents: &Contents{Item: item, Length: length}}
}

// sequenceOf returns the Fact for a sequence of these items. Empty describes the items if there are none.
func sequenceOf(items []*Fact, empty *Fact) Fact {
	common := empty
	for i, item := range items {
		if i == 0 {
			common = item
		}
		common = Join(common, item)
	}
	f := Sequence(common, sym.Int(int64(len(items))))
	if len(items) <= maxItems {
		f.Items = append([]*Fact{}, items...)
	}
	return *f
}

// Inside returns what a container holds, which says nothing if f is none.
func (f *Fact) Inside() Contents {
	if f.Contents == nil {
		return Contents{Item: Unknown}
	}
	return *f.Contents
}

func sequenceEmpty(c *Call) {
	c.Out[0] = sequenceOf(nil, &Fact{Kind: graph.TensorKind, Elem: c.typeAttr("dtype", tensorvalue.Float32)})
}

func sequenceConstruct(c *Call) { c.Out[0] = sequenceOf(c.In, Unknown) }

// place returns the position that input i names among the known items of the
// sequence, or the fallback if it is omitted. Slack is 1 if the end is a position.
func (c *Call) place(i, fallback, slack int) (int, bool) {
	items := c.in(0).Inside().Items
	at, ok := c.whole(i).Int()
	if !c.has(i) {
		at, ok = int64(fallback), true
	}
	if !ok || items == nil {
		return 0, false
	}
	if at < -int64(len(items)) || at >= int64(len(items)+slack) {
		c.fail("position %d is out of range for a sequence of %d", at, len(items))
		return 0, false
	}
	if at < 0 {
		at += int64(len(items))
	}
	return int(at), true
}

func sequenceInsert(c *Call) {
	s := c.in(0).Inside()
	switch at, ok := c.place(2, len(s.Items), 1); {
	case ok:
		c.Out[0] = sequenceOf(slices.Insert(slices.Clone(s.Items), at, c.in(1)), Unknown)
	case s.Length.Is(0):
		c.Out[0] = sequenceOf([]*Fact{c.in(1)}, Unknown)
	default:
		c.Out[0] = *Sequence(Join(s.Item, c.in(1)), sym.Add(s.Length, one))
	}
}

func sequenceErase(c *Call) {
	s := c.in(0).Inside()
	if at, ok := c.place(1, -1, 0); ok {
		c.Out[0] = sequenceOf(slices.Delete(slices.Clone(s.Items), at, at+1), s.Item)
	} else {
		c.Out[0] = *Sequence(s.Item, sym.Sub(s.Length, one))
	}
}

func sequenceAt(c *Call) {
	s := c.in(0).Inside()
	if at, ok := c.place(1, 0, 0); ok {
		c.Out[0] = *s.Items[at]
	} else {
		c.Out[0] = *s.Item
	}
}

// length serves SequenceLength and OptionalHasElement.
func length(c *Call) {
	c.set(0)
	n := c.in(0).Inside().Length
	if kind := c.in(0).Kind; c.Node.Op() == "OptionalHasElement" && kind != graph.OptionalKind {
		if n = (sym.Expr{}); !c.has(0) {
			n = zero
		} else if kind != graph.UnknownKind {
			n = one
		}
	}
	if c.tracks(0) {
		c.setNumbers(0, numbers{values: []sym.Expr{n}, denominator: 1})
	}
}

func splitToSequence(c *Call) {
	x := c.in(0)
	c.Out[0] = *Sequence(x.WithoutShape(), sym.Expr{})
	if !x.Ranked {
		return
	}
	axis, ok := c.axis(x.Rank())
	if !ok {
		return
	}
	part := func(size sym.Expr) *Fact { return Tensor(x.Elem, lists.With(x.Dims, axis, size)...) }
	sizes, known := c.vector(1)
	switch total := x.Dims[axis]; {
	case !c.has(1) && ops.Int(c.Node, "keepdims") == 0:
		c.Out[0] = *Sequence(Tensor(x.Elem, slices.Delete(slices.Clone(x.Dims), axis, axis+1)...), total)
	case !c.has(1):
		c.Out[0] = *Sequence(part(one), total)
	case !known:
		c.Out[0] = *Sequence(part(sym.Expr{}), sym.Expr{})
	case c.in(1).Rank() == 0:
		c.Out[0] = chunks(total, sizes[0], part)
	default:
		items := make([]*Fact, len(sizes))
		for i, size := range sizes {
			items[i] = part(size)
		}
		c.Out[0] = sequenceOf(items, part(sym.Expr{}))
	}
}

// chunks describes parts of one size, of which the last may be smaller.
func chunks(total, size sym.Expr, part func(sym.Expr) *Fact) Fact {
	count := sym.CeilDiv(total, size)
	if n, ok := count.Int(); ok && n > 0 && n <= maxItems && size.NonNegative() {
		last := sym.Sub(total, sym.Mul(size, sym.Int(n-1)))
		return sequenceOf(append(slices.Repeat([]*Fact{part(size)}, int(n-1)), part(last)), Unknown)
	}
	if !sym.Mod(total, size).Is(0) || !size.NonNegative() {
		size = sym.Expr{}
	}
	return *Sequence(part(size), count)
}

func concatFromSequence(c *Call) {
	s := c.in(0).Inside()
	c.setElem(0, s.Item.Elem)
	switch stacked := ops.Int(c.Node, "new_axis") != 0; {
	case !stacked && len(s.Items) > 0:
		c.concatenate(0, s.Items)
	case !s.Item.Ranked:
	case stacked:
		if axis, ok := c.axis(s.Item.Rank() + 1); ok {
			c.set(0, slices.Insert(slices.Clone(s.Item.Dims), axis, s.Length)...)
		}
	default:
		if axis, ok := c.axis(s.Item.Rank()); ok {
			c.set(0, lists.With(s.Item.Dims, axis, sym.Mul(s.Item.Dims[axis], s.Length))...)
		}
	}
}

func optional(c *Call) {
	contents := &Contents{Item: c.in(0), Length: one}
	if !c.has(0) {
		contents = &Contents{Item: Declared(c.Node.Attr("type").Type(), sym.Name), Length: zero}
	}
	c.Out[0] = Fact{Kind: graph.OptionalKind, Contents: contents}
}

func optionalGetElement(c *Call) {
	if x := c.in(0); x.Kind == graph.OptionalKind {
		c.Out[0] = *x.Inside().Item
	} else {
		c.Out[0] = *x
	}
}
