package cure

import (
	"cmp"
	"errors"

	"github.com/onnxtool/onnxtool/graph"
)

func expandRotary(s site) error {
	x, positions := s.in(0), s.in(1)
	half, fixed := s.size(s.in(2), 1)
	width, fixedWidth := s.size(x, s.rank()-1)
	if !fixed || !fixedWidth || s.e.Rank(positions) < 0 || s.int("is_packed_batching") != 0 {
		return ErrNotFixed
	}
	r := rotation{cos: s.in(2), sin: s.in(3), half: half, size: width, tokenAxis: 2, interleaved: s.int("interleaved") != 0}
	if s.rank() == 3 {
		if r.size, r.tokenAxis = 2*half, 1; s.int("rotary_embedding_dim") > 0 && s.int("num_heads") > 0 {
			r.size = width / s.int("num_heads")
		}
		x = s.Reshape(x, 0, 0, width/r.size, r.size)
	}
	if rotated := cmp.Or(s.int("rotary_embedding_dim"), r.size); rotated != 2*half || rotated > r.size {
		return errors.New("its tables are not as wide as half of what it rotates")
	}
	if s.e.Rank(positions) < 2 { // the position of the first token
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
		return s.Unsqueeze(s.pick(s.Op("Gather", table, positions), 2, angles), 3-r.tokenAxis)
	}
	signs := s.table(s.elem(), []int64{count}, func(i int64) float64 { return float64(cmp.Compare(i, partners[i])) })
	y := s.Op("Add", s.Op("Mul", s.cut(x, 3, 0, count), lookUp(r.cos)), s.chain("Mul", lookUp(r.sin), signs, s.pick(x, 3, partners)))
	if count < r.size {
		y = s.Concat(3, y, s.cut(x, 3, count, r.size))
	}
	return y
}
