package constraint

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An interval describes some numbers. It is empty if least > most.
type interval struct {
	least, most  float64
	zero, hasNaN bool
}

// columnsOf stands for a tensor's elements, taken as rows of some length.
type columnsOf struct {
	tensor *graph.Tensor
	count  int
}

// columns describes, for each place in rows of that length, the numbers that v holds there. It is nil if v is no
// constant. Indices come in any size, so a stored tensor is read in pieces, and only once.
func (s *site) columns(v *graph.Value, count int) []interval {
	f, list := s.of(v), slices.Repeat([]interval{{least: math.Inf(1), most: math.Inf(-1)}}, count)
	at := 0
	add := func(numbers []float64) {
		for _, x := range numbers {
			if r := &list[at%count]; math.IsNaN(x) {
				r.hasNaN = true
			} else {
				r.least, r.most, r.zero = min(r.least, x), max(r.most, x), r.zero || x == 0
			}
			at++
		}
	}
	const small = 64
	switch t := f.Source(); {
	case t != nil && t.Len() > small:
		key := columnsOf{t, count}
		if s.ranges == nil {
			s.ranges = map[columnsOf][]interval{}
		}
		if _, read := s.ranges[key]; !read {
			if t.Type().Bits() < 8 || t.Check() != nil || tensors.InPieces(t, t.Type(), add) != nil {
				list = nil // a damaged tensor is reported as such
			}
			s.ranges[key] = list
		}
		return s.ranges[key]
	case !f.IsConstant():
		source := s.sameNumbers(v, count == 1)
		if s.of(source).IsConstant() {
			return s.columns(source, count)
		}
		if source == nil || count > 1 {
			return nil
		}
		add(s.generated(source))
		return list
	}
	if value := f.Value(); value != nil {
		numbers, _ := value.Float64s()
		add(numbers)
	}
	return list
}

// sameNumbers returns the constant, Range or ConstantOfShape that v only rearranges, a few nodes back, or nil.
// Inference follows only small constants.
func (s *site) sameNumbers(v *graph.Value, anyOrder bool) *graph.Value {
	const farthest = 8 // also ends a cycle
	if count, fixed := s.of(v).Count().Int(); !fixed || count == 0 {
		return nil
	}
	for range farthest {
		n := v.Producer()
		if n.Is("Range", "ConstantOfShape") {
			return v
		}
		widened := n.Is("Cast") && s.of(v).Elem == tensorvalue.Int64 && s.of(n.Input(0)).Elem.IsInteger()
		if !widened && !n.Is("Identity") && !ops.IsReshape(n) && (!anyOrder || !n.Is("Expand", "Tile", "Transpose")) {
			return nil
		}
		if v = n.Input(0); s.of(v).IsConstant() {
			return v
		}
	}
	return nil
}

// generated returns the first and the last element of a Range of integers, or the one of a ConstantOfShape, if they are known.
func (s *site) generated(v *graph.Value) []float64 {
	n := v.Producer()
	count, _ := s.of(v).Count().Int()
	if n.Is("ConstantOfShape") && !query.HasReference(n) {
		numbers, _ := tensors.Numbers(ops.Fill(n))
		return numbers
	}
	start, _ := s.of(n.Input(0)).Ints()
	step, _ := s.of(n.Input(2)).Ints()
	if len(start) != 1 || len(step) != 1 || count < 1 {
		return nil
	}
	return []float64{float64(start[0]), float64(start[0] + (count-1)*step[0])}
}

func (s *site) holdsZero(input int) bool {
	return slices.ContainsFunc(s.columns(s.input(input), 1), func(r interval) bool { return r.zero })
}

// checkBetween checks the elements of an input, if it is a constant. A bound that is not fixed holds nothing back.
func (s *site) checkBetween(input int, least, most sym.Expr) {
	for _, r := range s.columns(s.input(input), 1) {
		s.checkInterval(input, r, least, most)
	}
}

func (s *site) checkAtLeast(input int, least int64) {
	s.checkBetween(input, sym.Int(least), sym.Expr{})
}

func (s *site) checkInterval(input int, r interval, least, most sym.Expr) {
	low, hasLow := least.Int()
	high, hasHigh := most.Int()
	bad := r.most
	if hasLow && r.least < float64(low) {
		bad = r.least
	} else if !hasHigh || r.most <= float64(high) {
		return
	}
	allowed := fmt.Sprintf("from %s to %s", least, most)
	if !hasHigh {
		allowed = fmt.Sprintf("at least %d", low)
	}
	s.fail(InputValue, "%q holds %s, but must be %s", s.input(input).Name(), strconv.FormatFloat(bad, 'f', -1, 64), allowed)
}
