package fixedcache

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A lookup is a table as one kind of reader needs it.
type lookup struct {
	*table
	rank, tokenAxis int
	masks, shifts   bool // see isMasking and ignoresShift
}

// lookUp gives what a positional input of a node holds for the tokens of this call.
func (b *builder) lookUp(n *graph.Node, v *graph.Value) (*graph.Value, error) {
	t, y := b.tables[v], b.layout(n.Output(0))
	l := lookup{table: t, rank: len(t.dims), tokenAxis: t.tokenAxis, masks: isMasking(n) && !n.Is("Mul"), shifts: b.ignoresShift(n)}
	// A model that was traced with one token may have no axis for them here. The reader has.
	if broadcasts(n) && t.varies {
		if l.rank, l.tokenAxis = len(y.dims), -1; y.hasPlainTokens() {
			l.tokenAxis = y.tokenAxis
		}
	}
	if b.lookups[l] == nil {
		var err error
		if b.lookups[l], err = b.read(l); err != nil {
			return nil, err
		}
	}
	if broadcasts(n) && b.contentSpans(n) {
		return b.lookups[l], nil
	}
	return b.Op("Expand", b.lookups[l], b.Ints(t.at(b.step)...)), nil
}

// contentSpans reports whether the content among a node's inputs has all the axes of its result that change in size.
func (b *builder) contentSpans(n *graph.Node) bool {
	for kind, axis := range b.layout(n.Output(0)).axes() {
		if axis >= 0 && !slices.ContainsFunc(b.operands(n, kind), func(i int) bool { return b.class(n.Input(i)) == content }) {
			return false
		}
	}
	return true
}

func (b *builder) read(l lookup) (*graph.Value, error) {
	dims := append(slices.Repeat([]int64{1}, l.rank-len(l.dims)), l.dims...)
	keyAxis := l.keyAxis + l.rank - len(l.dims)
	if !l.varies {
		return b.Const(l.bounded(l.first)), nil
	}
	if l.keyAxis >= 0 && !l.notByKey {
		if line := l.fromNewest(); line != nil && l.shifts && dims[l.tokenAxis] == 1 {
			return b.byDistance(l, line, dims, keyAxis)
		}
		return b.gather(l.bounded(l.latest), l.keyAxis, b.keyPositions())
	}
	if l.tokenAxis < 0 || dims[l.tokenAxis] != 1 {
		return nil, errors.New("applies the position of the newest token to something that is not its own")
	}
	if l.keyAxis < 0 {
		return b.byPosition(l, dims)
	}
	if l.notByDistance {
		return b.byBothPositions(l, dims, keyAxis)
	}
	return b.byDistance(l, l.bounded(l.latest), dims, keyAxis)
}

// byPosition picks each token's row.
func (b *builder) byPosition(l lookup, dims []int64) (*graph.Value, error) {
	rows, err := tensorvalue.FromBytes(l.first.Type(), []int64{b.context, ops.Product(dims)}, l.rows)
	if err != nil {
		return nil, err
	}
	y, err := b.gather(l.bounded(rows), 0, b.positions())
	if err != nil {
		return nil, err
	}
	return b.spread(y, dims, l.tokenAxis), nil
}

// spread turns a row for each token into a value of these dims, with the tokens along an axis of size 1.
func (b *builder) spread(rows *graph.Value, dims []int64, tokenAxis int) *graph.Value {
	dims = slices.Clone(dims)
	if before := ops.Product(dims[:tokenAxis]); before > 1 && b.tokens > 1 {
		rows = b.Transpose(b.Reshape(rows, b.tokens, before, -1), 1, 0, 2)
	}
	dims[tokenAxis] = b.tokens
	return b.Reshape(rows, dims...)
}

// byBothPositions picks each token's row, and from it each key's element.
func (b *builder) byBothPositions(l lookup, dims []int64, keyAxis int) (*graph.Value, error) {
	dims[keyAxis] = b.context
	rows, err := b.byPosition(l, dims)
	if err != nil {
		return nil, err
	}
	return b.OnAxis(keyAxis).Op("Gather", rows, b.keyPositions()), nil
}

// byDistance reads the line of the last position, in which the key at distance d has the place context - 1 - d.
func (b *builder) byDistance(l lookup, line *tensorvalue.Value, dims []int64, keyAxis int) (*graph.Value, error) {
	before, after := ops.Product(dims[:keyAxis]), ops.Product(dims[keyAxis+1:])
	line, err := line.Reshape([]int64{before, b.context, after})
	if err != nil {
		return nil, err
	}
	dims[keyAxis] = b.context + b.tokens
	queries := b.Reshape(b.positions(), b.tokens, 1)
	if y := b.window(line, queries); y != nil {
		return b.spread(y, dims, l.tokenAxis), nil
	}
	last := float64(b.context - 1)
	y, err := b.gather(line, 1, b.By("Min", b.Op("Sub", b.keyPositions(), b.By("Sub", queries, last)), last))
	if err != nil {
		return nil, err
	}
	if l.tokenAxis > keyAxis || ops.Product(dims[l.tokenAxis:keyAxis]) > 1 {
		return b.spread(b.Transpose(y, 1, 0, 2, 3), dims, l.tokenAxis), nil
	}
	dims[l.tokenAxis] = b.tokens
	return b.Reshape(y, dims...), nil
}

// window gives a line that has one element for far keys and another for near ones by a comparison. For any other it is nil.
func (b *builder) window(line *tensorvalue.Value, queries *graph.Value) *graph.Value {
	numbers, err := line.Float64s()
	if err != nil || int64(len(numbers)) != b.context {
		return nil
	}
	runs := slices.Compact(slices.Clone(numbers))
	if len(runs) != 2 {
		return nil
	}
	farthest := b.By("Sub", queries, float64(len(numbers)-1-slices.Index(numbers, runs[1])))
	if line.Type() == tensorvalue.Bool && runs[1] == 0 {
		return b.Op("Less", b.keyPositions(), farthest)
	}
	near := b.Op("GreaterOrEqual", b.keyPositions(), farthest)
	if line.Type() == tensorvalue.Bool {
		return near
	}
	return b.Op("Where", near, b.Scalar(line.Type(), runs[1]), b.Scalar(line.Type(), runs[0]))
}

// gather stores bools and int64 as int32 where that holds them, since accelerators look up neither.
func (b *builder) gather(t *tensorvalue.Value, axis int, indices *graph.Value) (*graph.Value, error) {
	elem := t.Type()
	if elem == tensorvalue.Bool || elem == tensorvalue.Int64 {
		narrow, err := t.Convert(tensorvalue.Int32)
		if err != nil {
			return nil, err
		}
		if wide, err := narrow.Convert(elem); err == nil && wide.Equal(t) {
			t = narrow
		}
	}
	return b.As(b.OnAxis(axis).Op("Gather", b.Const(t), indices), elem), nil
}

func (l lookup) bounded(t *tensorvalue.Value) *tensorvalue.Value {
	if !l.masks {
		return t
	}
	return boundedScores(t)
}
