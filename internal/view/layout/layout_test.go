package layout

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func boxesOf(count int) []Box { return slices.Repeat([]Box{{Width: 100}}, count) }

// crossed counts the pairs of segments that cross, from the result alone.
func crossed(d Drawing) (count int) {
	for i, a := range d.Segments {
		for _, b := range d.Segments[:i] {
			top, bottom := d.Points[a.From].X-d.Points[b.From].X, d.Points[a.To].X-d.Points[b.To].X
			if d.Points[a.From].Row == d.Points[b.From].Row && top*bottom < 0 {
				count++
			}
		}
	}
	return count
}

func TestPlanarGraphsHaveNoCrossingAndAStraightSpine(t *testing.T) {
	for _, test := range []struct {
		name  string
		boxes int
		nets  []Net
		spine []int
	}{
		{"residual", 5, []Net{{0, []int{1, 3}}, {1, []int{2}}, {2, []int{3}}, {3, []int{4}}}, []int{0, 1, 2, 3, 4}},
		{"fan of three", 5, []Net{{0, []int{1, 2, 3}}, {1, []int{4}}, {2, []int{4}}, {3, []int{4}}}, []int{0, 2, 4}},
		{"interleaved branches", 7, []Net{{0, []int{1, 2, 3, 4}}, {1, []int{5}}, {2, []int{6}}, {3, []int{5}}, {4, []int{6}}}, nil},
		{"late second input", 5, []Net{{0, []int{4}}, {1, []int{2}}, {2, []int{3}}, {3, []int{4}}}, []int{1, 2, 3, 4}},
	} {
		d := Arrange(boxesOf(test.boxes), test.nets)
		if n := crossed(d); n > 0 {
			t.Errorf("%s: %d crossings in %+v", test.name, n, d)
		}
		for _, box := range test.spine {
			if d.Points[box].X != d.Points[test.spine[0]].X {
				t.Errorf("%s: box %d is off the spine in %+v", test.name, box, d.Points)
			}
		}
	}
}

func TestPinnedBoxesKeepTheirEdgeAndOrder(t *testing.T) {
	boxes := []Box{{Pin: Top, Order: 2}, {Pin: Top, Order: 1}, {Width: 100}, {Width: 100}, {Pin: Bottom}}
	p := Arrange(boxes, []Net{{0, []int{2}}, {1, []int{3}}, {2, []int{3, 4}}}).Points
	if p[0].Row != 0 || p[1].Row != 0 || p[1].X >= p[0].X || p[4].Row != p[3].Row+1 {
		t.Errorf("got %+v", p)
	}
}

func randomNets(random *rand.Rand, boxes int) (nets []Net) {
	for from := range boxes - 1 {
		to := []int{from + 1 + random.IntN(min(3, boxes-from-1)), from + 1 + random.IntN(min(12, boxes-from-1))}
		nets = append(nets, Net{from, slices.Compact(to[:1+random.IntN(2)])})
	}
	return nets
}

func TestNothingOverlapsAndEveryLineRunsDownOneRow(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		boxes := boxesOf(random.IntN(50))
		for i := range boxes {
			boxes[i].Width = 2 * (20 + random.IntN(100))
		}
		d := Arrange(boxes, randomNets(random, len(boxes)))
		boxes = append(boxes, make([]Box, len(d.Points)-len(boxes))...)
		for i, a := range d.Points {
			if half := boxes[i].Width / 2; a.X < half || a.X+half > d.Width {
				t.Fatalf("seed %d: point %d lies outside", seed, i)
			}
			for j, b := range d.Points[:i] {
				if a.Row == b.Row && max(a.X-b.X, b.X-a.X) < (boxes[i].Width+boxes[j].Width)/2+lineGap {
					t.Fatalf("seed %d: points %d and %d overlap", seed, i, j)
				}
			}
		}
		for _, s := range d.Segments {
			if d.Points[s.To].Row != d.Points[s.From].Row+1 {
				t.Fatalf("seed %d: %+v skips a row", seed, s)
			}
		}
	}
}

func TestManyLongLinesStayLinear(t *testing.T) {
	const count = 2000
	var nets []Net
	for i := range count - 2 {
		nets = append(nets, Net{i, []int{i + 1, count - 1}})
	}
	d := Arrange(boxesOf(count), nets)
	arriving := 0
	for _, s := range d.Segments {
		if s.To == count-1 {
			arriving++
		}
	}
	if len(d.Points) > 30*count || arriving != len(nets) {
		t.Errorf("%d points, and %d of %d lines arrive", len(d.Points), arriving, len(nets))
	}
}

func BenchmarkArrange(b *testing.B) {
	const count = 10_000
	boxes, nets := boxesOf(count), randomNets(rand.New(rand.NewPCG(1, 0)), count)
	for b.Loop() {
		Arrange(boxes, nets)
	}
}
