// Package onnxgo hands a graph to a backend of github.com/owulveryck/onnx-go,
// which runs models in pure Go.
package onnxgo

import (
	"errors"
	"fmt"
	"strings"

	onnx "github.com/owulveryck/onnx-go"
	"github.com/owulveryck/onnx-go/backend/x/gorgonnx"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/onnxpb"
)

// ErrRefused marks a model that the gorgonia backend would fail on, or compute wrongly.
var ErrRefused = errors.New("onnx-go cannot run the model")

// Load decodes the model into a backend, with its weights read into memory. The model is not changed.
//
// The gorgonia backend panics on some models, on goroutines of its own, and
// silently misreads others. So for that backend Load first asks the profile
// "onnxgo", and returns ErrRefused with the causes.
func Load(m *graph.Model, backend onnx.Backend) (*onnx.Model, error) {
	if _, isGorgonia := backend.(*gorgonnx.Graph); isGorgonia {
		if err := check(m); err != nil {
			return nil, err
		}
	}
	return decode(m, backend)
}

func check(m *graph.Model) error {
	report, err := epcompat.Analyze(m, epcompat.Target{EP: "onnxgo"}, epcompat.Options{})
	if err != nil || report.Loads != epcompat.No {
		return err
	}
	var causes []string
	for _, cause := range report.Causes {
		causes = append(causes, cause.Message)
	}
	return fmt.Errorf("%w: %s; `onnxtool fit --ep onnxgo` rewrites what it can", ErrRefused, strings.Join(causes, "; "))
}

func decode(m *graph.Model, backend onnx.Backend) (*onnx.Model, error) {
	m = m.Clone()
	g := m.Graph()
	// The decoder allocates a tensor for each declared value, and knows no external data.
	g.ClearValueInfo()
	for v := range g.Initializers() {
		if !v.IsUsed() && !v.IsInput() {
			g.RemoveInitializer(v)
		} else if t := v.Initializer(); t != nil {
			v.SetInitializer(inline(t))
		} else {
			v.SetInitializer(v.SparseInitializer().Dense())
		}
	}
	for n := range g.Nodes() {
		for _, a := range n.Attrs() {
			if t := a.Tensor(); t != nil {
				n.SetAttr(graph.TensorAttr(a.Name(), inline(t)))
			}
		}
	}
	// It drops a dim that has no size, and the rank with it. SetInput gives the real shape.
	for _, v := range append(append([]*graph.Value{}, g.Inputs()...), g.Outputs()...) {
		v.SetType(withSizes(v.Type()))
	}
	data, err := m.Marshal(onnxpb.Binary)
	if err != nil {
		return nil, err
	}
	model := onnx.NewModel(backend)
	if err := model.UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("onnx-go: %w", err)
	}
	return model, nil
}

func inline(t *graph.Tensor) *graph.Tensor { return graph.DeferredTensor(t.Type(), t.Shape(), t.Value) }

func withSizes(t graph.Type) graph.Type {
	dims := make([]graph.Dim, len(t.Shape))
	for i, d := range t.Shape {
		if _, fixed := d.Size(); !fixed {
			d = graph.Fixed(1)
		}
		dims[i] = d
	}
	t.Shape = dims
	return t
}
