// Package layout places the boxes of a directed graph in rows, so that data
// flows down, few lines cross, and chains stay straight.
//
// It works in three steps: rank.go gives each box a row and threads long lines
// through the rows between, order.go sorts each row, and place.go finds the x.
package layout

import (
	"sync"

	"github.com/onnxtool/onnxtool/internal/base/slab"
)

// A Pin ties a box to an edge of the drawing.
type Pin uint8

// The pins. Boxes that are pinned to an edge have its row to themselves.
const (
	Free Pin = iota
	Top
	Bottom
)

// A Box is something to place.
type Box struct {
	Width int
	Pin   Pin
	Order int // among pinned boxes, a lower one stands further left
}

// A Net is one line from a box, which branches to reach others.
type Net struct {
	From int
	To   []int
}

// A Point is the place of a box, or of a net that passes a row.
type Point struct {
	Row int
	X   int // of the middle
}

// A Segment is the part of a net between two points. They are in consecutive
// rows, unless the net runs backward or is too long to thread.
type Segment struct{ Net, From, To int }

// A Drawing is the result of Arrange.
type Drawing struct {
	Points   []Point // one for each box, in order, and then the passing points
	Segments []Segment
	Width    int
}

// A vertex is a box or a passing point, while it is being placed.
type vertex struct {
	Box
	passing    bool
	seen       bool // by firstOrder
	row, slot  int
	above      []*vertex
	below      []*vertex
	slotsAbove []int // sorted, once the order is final
	slotsBelow []int
	key        float64 // for sorting a row
	column     *column
	continuing *vertex // the one straight above, in the same column
}

// A room holds what Arrange needs only while it runs. A large picture has thousands of drawings.
type room struct {
	vertices slab.Of[vertex]
	columns  slab.Of[column]
	links    slab.Of[*vertex]
	spacings slab.Of[spacing]
	aligner
}

var rooms = sync.Pool{New: func() any { return new(room) }}

func (r *room) release() {
	r.vertices.Reset()
	r.columns.Reset()
	r.links.Reset()
	r.spacings.Reset()
	r.slots.Reset()
	rooms.Put(r)
}

func (r *room) newVertex() *vertex {
	v := r.vertices.One()
	v.above, v.below = r.links.Take(1)[:0], r.links.Take(1)[:0]
	return v
}

func (r *room) newColumn() *column {
	c := r.columns.One()
	c.left, c.right = r.spacings.Take(2)[:0], r.spacings.Take(2)[:0]
	return c
}

// Arrange places the boxes, which should be in an order in which nets run forward.
func Arrange(boxes []Box, nets []Net) Drawing {
	r := rooms.Get().(*room) //nolint:forcetypeassert // nothing else is stored
	defer r.release()
	vertices := r.links.Take(len(boxes))
	for i, box := range boxes {
		vertices[i] = r.newVertex()
		vertices[i].Box = box
	}
	rank(vertices, nets)
	vertices, segments := r.thread(vertices, nets)
	rows := r.firstOrder(vertices)
	untangle(rows)
	d := Drawing{Points: make([]Point, len(vertices)), Segments: segments, Width: r.place(rows)}
	for i, v := range vertices {
		d.Points[i] = Point{v.row, v.column.x}
	}
	return d
}
