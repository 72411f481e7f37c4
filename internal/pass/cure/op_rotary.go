package cure

import (
	"cmp"
	"errors"

	"github.com/onnxtool/onnxtool/graph"
)

func expandRotary(s site) error {
	x, positions := s.In(0), s.In(1)
	half, fixed := s.Size(s.In(2), 1)
	width, fixedWidth := s.Size(x, s.Rank()-1)
	if !fixed || !fixedWidth || s.Editor.Rank(positions) < 0 || s.Int("is_packed_batching") != 0 {
		return ErrNotFixed
	}
	r := rotation{cos: s.In(2), sin: s.In(3), half: half, size: width, tokenAxis: 2, interleaved: s.Int("interleaved") != 0}
	if s.Rank() == 3 {
		if r.size, r.tokenAxis = 2*half, 1; s.Int("rotary_embedding_dim") > 0 && s.Int("num_heads") > 0 {
			r.size = width / s.Int("num_heads")
		}
		x = s.Reshape(x, 0, 0, width/r.size, r.size)
	}
	if rotated := cmp.Or(s.Int("rotary_embedding_dim"), r.size); rotated != 2*half || rotated > r.size {
		return errors.New("its tables are not as wide as half of what it rotates")
	}
	if s.Editor.Rank(positions) < 2 { // the position of the first token
		positions = s.Unsqueeze(s.Op("Add", s.places(x, r.tokenAxis), positions), 0)
	}
	return s.replaceReshaped(s.rotated(x, positions, r))
}

// A rotation turns the first 2*half of the size elements of each head, by angles from two tables.
type rotation struct {
	cos, sin    *graph.Value
	half, size  int64
	tokenAxis   int // 1 or 2; the heads are on the other
	interleaved bool
}

// rotated takes positions as [batch, tokens].
func (s site) rotated(x, positions *graph.Value, r rotation) *graph.Value {
	// Each element has an angle, and a partner that it turns towards or away from.
	count := 2 * r.half
	angles, partners := make([]int64, count), make([]int64, count)
	for i := range count {
		if angles[i], partners[i] = i%r.half, (i+r.half)%count; r.interleaved {
			angles[i], partners[i] = i/2, i^1
		}
	}
	lookUp := func(table *graph.Value) *graph.Value {
		return s.Unsqueeze(s.Pick(s.Op("Gather", table, positions), 2, angles), 3-r.tokenAxis)
	}
	signs := s.Table(s.Elem(), []int64{count}, func(i int64) float64 { return float64(cmp.Compare(i, partners[i])) })
	y := s.Op("Add", s.Op("Mul", s.Cut(x, 3, 0, count), lookUp(r.cos)), s.Chain("Mul", lookUp(r.sin), signs, s.Pick(x, 3, partners)))
	if count < r.size {
		y = s.Concat(3, y, s.Cut(x, 3, count, r.size))
	}
	return y
}
