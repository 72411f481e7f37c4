package report

import (
	"io"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/view"
)

// PictureOptions say what to draw. The zero value draws the whole model, without placements.
type PictureOptions struct {
	Title string
	// Reports about the model show where its nodes run. A page switches between them, and the other forms show the first.
	Reports []*epcompat.Report
	// Time colours the nodes by their predicted time, for each report that has one. A page also has the placements.
	Time bool
	// Dims and Shapes fix sizes, and should be those of the reports.
	Dims   map[string]int64
	Shapes map[string][]int64
	// Around, if set, limits the picture to what lies within Hops of this node.
	Around *graph.Node
	Hops   int
}

// A Picture is a model that is ready to be drawn. It is valid while the model is open and unchanged.
type Picture struct{ picture *view.Picture }

// Draw prepares a picture. The error is for sizes that do not fit the model, or
// a node to draw around that the main graph does not reach.
func Draw(m *graph.Model, o PictureOptions) (*Picture, error) {
	options := view.Options{Title: o.Title, Dims: o.Dims, Shapes: o.Shapes, Around: o.Around, Hops: o.Hops}
	for _, r := range o.Reports {
		if o.Time && r.Time != nil {
			options.Overlays = append(options.Overlays, timeOverlay(r))
		}
	}
	for _, r := range o.Reports {
		options.Overlays = append(options.Overlays, placementOverlay(r))
	}
	picture, err := view.New(m, options)
	if err != nil {
		return nil, err
	}
	return &Picture{picture}, nil
}

// WritePage writes one HTML file, which needs no network or server.
func (p *Picture) WritePage(w io.Writer) error { return view.WritePage(w, p.picture.Title, p.picture) }

// WriteSVG draws a large model as its modules, unless expand is set.
func (p *Picture) WriteSVG(w io.Writer, expand bool) error { return p.picture.WriteSVG(w, expand) }

// WriteDOT writes every node, for Graphviz.
func (p *Picture) WriteDOT(w io.Writer) error { return p.picture.WriteDOT(w) }
