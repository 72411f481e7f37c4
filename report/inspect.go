package report

import (
	"io"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/view/inspection"
)

// InspectOptions give sizes to named dims, and shapes to inputs.
type InspectOptions struct {
	Dims   map[string]int64
	Shapes map[string][]int64
}

// Inspect writes what is in a model: its interface, operators, weights and cost. The size that it gives is
// that of the file at Options.Model. Options.All adds every node, and more of the heaviest.
func Inspect(w io.Writer, o Options, m *graph.Model, sizes InspectOptions) error {
	in, err := summary.New(m, sizes.Dims, sizes.Shapes)
	if err != nil {
		return err
	}
	s := in.Summary()
	return write(w, func(p printer) {
		inspection.Summary(p.Printer, inspection.FileOf(o.model(), m, s), s, o.All)
		if o.All {
			inspection.Nodes(p.Printer, in.Nodes())
		}
	})
}

// InspectNode writes the operands, attributes and cost of the node with an id, such as "#12", or a name.
func InspectNode(w io.Writer, m *graph.Model, idOrName string, sizes InspectOptions) error {
	in, err := summary.New(m, sizes.Dims, sizes.Shapes)
	if err != nil {
		return err
	}
	n, err := in.Node(idOrName)
	if err != nil {
		return err
	}
	return write(w, func(p printer) { inspection.Node(p.Printer, n) })
}
