package live

import (
	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// boundaries lists the file's tensors that pass between the provider and any other.
func boundaries(m *graph.Model, r *epcompat.Report, o ConfirmOptions) ([]epcompat.Boundary, error) {
	t, err := profile.Select(profile.QueryOf(r.Target))
	if err != nil || !r.Compiles && !t.Traits.DeviceMemory {
		return nil, err
	}
	table, err := facts.Infer(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes})
	if err != nil {
		return nil, err
	}
	// A removed node hands on the side of what it reads; a constant has none.
	side := map[*graph.Value]epcompat.Placement{}
	crossed := map[*graph.Value]bool{}
	var list []epcompat.Boundary
	for _, n := range r.Nodes {
		placement := n.Placement
		if placement == epcompat.Removed && !n.Node.Is("Shape", "Size") {
			placement = side[n.Node.Input(0)]
		}
		for _, v := range n.Node.Inputs() {
			from := side[v]
			if n.Placement == epcompat.Removed || from == "" || from == epcompat.Removed || from == placement || crossed[v] {
				continue
			}
			crossed[v] = true
			b := epcompat.Boundary{Name: v.Name(), Type: table.TypeOf(v), Bytes: -1, ToCPU: from == epcompat.OnEP, Value: v}
			if shape, static := b.Type.Static(); static && b.Type.Elem != tensorvalue.String {
				b.Bytes, _ = tensorvalue.ByteSize(b.Type.Elem, shape) // the runtime has accepted the shape
			}
			list = append(list, b)
		}
		for _, v := range n.Node.Outputs() {
			if v != nil {
				side[v] = placement
			}
		}
	}
	return list, nil
}
