package rescale

import (
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// Overflowing returns the nodes that read a computed value whose overflow reaches an output.
func (s *Survey) Overflowing() (readers []*graph.Node) {
	for _, f := range s.Findings {
		if f.Kind == Overflow && f.Harms && f.Inside == nil && f.Value.Producer() != nil {
			for _, use := range f.Value.Uses() {
				readers = append(readers, use.Node)
			}
		}
	}
	return readers
}

// Open splits each Softmax and each smooth Relu whose input overflows into a part that commutes with a factor, and
// one that sees only small numbers. It returns how many there were. The new values must be measured before Rescale.
func (s *Survey) Open(e *edit.Editor) (count int) {
	for _, n := range s.Overflowing() {
		site := e.Site(n)
		switch {
		case n.Graph() != e.Model.Graph():
		case n.Is("Softmax") && openSoftmax(site):
			count++
		case ops.Rectifies(n) && !ops.Has(n, "alpha"):
			x := n.Input(0)
			near := site.Op("Neg", site.By("Min", site.Op("Abs", x), flatFrom))
			e.Replace(n.Output(0), site.Op("Add", site.Op("Relu", x), site.Like(n, near)))
			count++
		}
	}
	e.Settle()
	return count
}

// openSoftmax subtracts the greatest score of each row, and cuts off those that then count for nothing.
func openSoftmax(s edit.Site) bool {
	first, end, err := ops.SoftmaxAxes(s.Node, s.Rank())
	if s.Rank() < 1 || err != nil {
		return false
	}
	x := s.In(0)
	s.Editor.SetInput(s.Node, 0, s.By("Max", s.Op("Sub", x, s.Along("ReduceMax", x, ops.Span(first, end)...)), -flatFrom))
	return true
}
