package dynamic

import (
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
)

// A freed dim is a name of the inputs that is to take any size.
type freed struct {
	old, grown int64 // old is 0 if no size is written in
	place
}

// sizes gives dims a number at two settings: as the model was, and with each freed dim grown.
type sizes struct {
	freed  map[string]freed
	others map[string]int64 // made-up sizes of the other names
	before *facts.Table     // of a clone of the model, at the old sizes
}

// growth holds a factor for each freed dim, so that no two grow alike.
var growth = []int64{3, 5, 7, 2}

func newSizes(m *graph.Model, old map[string]int64) (s *sizes, err error) {
	s = &sizes{freed: map[string]freed{}, others: map[string]int64{}}
	for i, name := range slices.Sorted(maps.Keys(old)) {
		s.freed[name] = freed{old[name], old[name] * growth[i%len(growth)], placeOf(m, name)}
	}
	s.before, err = inferAt(m.Clone(), s.written())
	return s, err
}

// A place is an axis of an input of some rank.
type place struct{ axis, rank int }

// placeOf returns where an input first has the name.
func placeOf(m *graph.Model, name string) place {
	for _, v := range m.Graph().Inputs() {
		if axis := slices.Index(v.Type().Shape, graph.Named(name)); axis >= 0 {
			return place{axis, len(v.Type().Shape)}
		}
	}
	return place{0, -1}
}

func inferAt(m *graph.Model, dims map[string]int64) (*facts.Table, error) {
	return facts.Infer(m, facts.Options{Dims: dims, Proven: true, NotEmpty: true})
}

func (s *sizes) names() []string { return slices.Sorted(maps.Keys(s.freed)) }

// written returns the old size of each freed dim that had one.
func (s *sizes) written() map[string]int64 {
	old := map[string]int64{}
	for name, f := range s.freed {
		if f.old > 0 {
			old[name] = f.old
		}
	}
	return old
}

// old returns the size that d had, or 0 if that is not known.
func (s *sizes) old(d sym.Expr) int64 { return s.evaluate(d, func(f freed) int64 { return f.old }) }

// grown returns the size of d once each freed dim has grown, or 0.
func (s *sizes) grown(d sym.Expr) int64 { return s.evaluate(d, func(f freed) int64 { return f.grown }) }

func (s *sizes) evaluate(d sym.Expr, of func(freed) int64) int64 {
	primes := []int64{37, 41, 43, 47, 53, 59, 61, 67}
	size, _ := d.Substitute(func(name string) (sym.Expr, bool) {
		if size := of(s.freed[name]); size > 0 {
			return sym.Int(size), true
		}
		if s.others[name] == 0 {
			s.others[name] = primes[len(s.others)%len(primes)]
		}
		return sym.Int(s.others[name]), true
	}).Int()
	return size
}

// holds reports whether d depends on a freed dim that had a size and passes the test.
func (s *sizes) holds(d sym.Expr, test func(freed) bool) bool {
	return !d.IsInt() && slices.ContainsFunc(d.Names(), func(name string) bool { return s.freed[name].old > 0 && test(s.freed[name]) })
}

// grows reports whether d depends on a freed dim.
func (s *sizes) grows(d sym.Expr) bool { return s.holds(d, func(freed) bool { return true }) }

// holdsRows reports whether d depends on a first axis, which is taken to count rows that are all treated alike.
func (s *sizes) holdsRows(d sym.Expr) bool {
	return s.holds(d, func(f freed) bool { return f.axis == 0 })
}

// wasOne reports whether d depends on a dim of size 1, which leaves no trace in the shapes of where it belongs.
func (s *sizes) wasOne(d sym.Expr) bool { return s.holds(d, func(f freed) bool { return f.old == 1 }) }

// countsSteps reports whether d follows the length of a sequence alone. A table for such
// a dim is right when cut short, which one for the rows or for a side of an image is not.
func (s *sizes) countsSteps(d sym.Expr) bool {
	return len(d.Names()) == 1 && s.holds(d, func(f freed) bool { return f.axis > 0 && f.rank <= 3 && f.old > 1 })
}

// all returns the size of each dim, if all are positive and small enough to multiply.
func all(dims []sym.Expr, sizeOf func(sym.Expr) int64) ([]int64, bool) {
	const limit = 1 << 48
	list, count := make([]int64, len(dims)), int64(1)
	for i, d := range dims {
		if list[i] = sizeOf(d); list[i] <= 0 || list[i] > limit/count {
			return nil, false
		}
		count *= list[i]
	}
	return list, true
}
