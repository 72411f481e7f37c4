package rules

import (
	"errors"

	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

var errLossy = errors.New("the type in the middle loses information")

// mergeCasts skips the first of two Casts.
var mergeCasts = &edit.Rule{
	Name: "merge-casts",
	Doc:  "merge two Casts if the first loses nothing",
	Ops:  []string{"Cast"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		first := edit.Producer(n.Input(0), "Cast")
		if first == nil {
			return nil
		}
		x := first.Input(0)
		from, middle, to := e.Elem(x), e.Elem(n.Input(0)), e.Elem(n.Output(0))
		// Out of range, an integer wraps where a float of the same value does not.
		wraps := from.IsInteger() && middle.IsFloat() && to.IsInteger() && !holdsAll(to, from)
		if !holdsAll(middle, from) || wraps || significantBits(to) == 0 {
			return errLossy
		}
		e.SetInput(n, 0, x)
		return nil
	},
}

// holdsAll reports whether every value of type narrow is one of type wide.
func holdsAll(wide, narrow tensorvalue.Type) bool {
	switch {
	case significantBits(wide) == 0 || significantBits(narrow) == 0:
		return false
	case narrow.IsFloat():
		return wide == narrow || wide.IsFloat() && wide.Bits() > narrow.Bits()
	case narrow.IsSigned() && !wide.IsSigned() && !wide.IsFloat():
		return false
	}
	return significantBits(wide) >= significantBits(narrow)
}

// significantBits returns the significant bits of a common numeric type, or 0.
func significantBits(t tensorvalue.Type) int {
	switch {
	case t == tensorvalue.Bool:
		return 1
	case t == tensorvalue.BFloat16:
		return 8
	case t == tensorvalue.Float16:
		return 11
	case t == tensorvalue.Float32:
		return 24
	case t == tensorvalue.Float64:
		return 53
	case !t.IsInteger() || t.Bits() < 8:
		return 0
	case t.IsSigned():
		return t.Bits() - 1
	}
	return t.Bits()
}

// dropCast also frees a CastLike of its second input.
var dropCast = &edit.Rule{
	Name: "drop-cast",
	Doc:  "remove a Cast to the type that its input has; turn CastLike into Cast",
	Ops:  []string{"Cast", "CastLike"},
	Rewrite: func(s edit.Site) error {
		e, n := s.Editor, s.Node
		x, to := n.Input(0), e.Elem(n.Output(0))
		switch {
		case !to.Valid():
		case e.Elem(x) == to && to != tensorvalue.Float8E5M2: // saturation would change its infinities
			return forward(s, x)
		case n.Is("CastLike"):
			return s.Replace(s.With(n.Attrs()...).Cast(x, to))
		}
		return nil
	},
}
