// Package layout places the boxes of a directed graph in rows, so that data
// flows down, few lines cross, and chains stay straight.
//
// It works in three steps: rank.go gives each box a row and threads long lines
// through the rows between, order.go sorts each row, and place.go finds the x.
package layout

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

// Arrange places the boxes, which should be in an order in which nets run forward.
func Arrange(boxes []Box, nets []Net) Drawing {
	vertices, room := make([]*vertex, len(boxes)), make([]vertex, len(boxes))
	for i, box := range boxes {
		room[i].Box, vertices[i] = box, &room[i]
	}
	rank(vertices, nets)
	vertices, segments := thread(vertices, nets)
	rows := firstOrder(vertices)
	untangle(rows)
	d := Drawing{Points: make([]Point, len(vertices)), Segments: segments, Width: place(rows)}
	for i, v := range vertices {
		d.Points[i] = Point{v.row, v.column.x}
	}
	return d
}
