package cure

import (
	"cmp"
	"errors"

	"github.com/onnxtool/onnxtool/internal/edit/lower"
)

func expandRotary(s site) error {
	x, positions := s.In(0), s.In(1)
	half, fixed := s.Size(s.In(2), 1)
	width, fixedWidth := s.Size(x, s.Rank()-1)
	if !fixed || !fixedWidth || s.Editor.Rank(positions) < 0 || s.Int("is_packed_batching") != 0 {
		return ErrNotFixed
	}
	r := lower.Rotation{Cos: s.In(2), Sin: s.In(3), Half: half, Size: width, TokenAxis: 2, Interleaved: s.Int("interleaved") != 0}
	if s.Rank() == 3 {
		if r.Size, r.TokenAxis = 2*half, 1; s.Int("rotary_embedding_dim") > 0 && s.Int("num_heads") > 0 {
			r.Size = width / s.Int("num_heads")
		}
		x = s.Reshape(x, 0, 0, width/r.Size, r.Size)
	}
	if rotated := cmp.Or(s.Int("rotary_embedding_dim"), r.Size); rotated != 2*half || rotated > r.Size {
		return errors.New("its tables are not as wide as half of what it rotates")
	}
	if s.Editor.Rank(positions) < 2 { // the position of the first token
		positions = s.Unsqueeze(s.Op("Add", s.places(x, r.TokenAxis), positions), 0)
	}
	return s.replaceReshaped(r.Of(s.Builder, x, positions))
}
