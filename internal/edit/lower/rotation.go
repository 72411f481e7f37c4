package lower

import (
	"cmp"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
)

// A Rotation turns the first 2*Half of the Size elements of each head, by angles from two tables.
type Rotation struct {
	Cos, Sin    *graph.Value
	Half, Size  int64
	TokenAxis   int // 1 or 2; the heads are on the other
	Interleaved bool
}

// Of takes positions as [batch, tokens].
func (r Rotation) Of(b edit.Builder, x, positions *graph.Value) *graph.Value {
	// Each element has an angle, and a partner that it turns towards or away from.
	count := 2 * r.Half
	angles, partners := make([]int64, count), make([]int64, count)
	for i := range count {
		if angles[i], partners[i] = i%r.Half, (i+r.Half)%count; r.Interleaved {
			angles[i], partners[i] = i/2, i^1
		}
	}
	lookUp := func(table *graph.Value) *graph.Value {
		return b.Unsqueeze(b.Pick(b.Op("Gather", table, positions), 2, angles), 3-r.TokenAxis)
	}
	signs := b.Table(b.Editor.Elem(x), []int64{count}, func(i int64) float64 { return float64(cmp.Compare(i, partners[i])) })
	y := b.Op("Add", b.Op("Mul", b.Cut(x, 3, 0, count), lookUp(r.Cos)), b.Chain("Mul", lookUp(r.Sin), signs, b.Pick(x, 3, partners)))
	if count < r.Size {
		y = b.Concat(3, y, b.Cut(x, 3, count, r.Size))
	}
	return y
}
