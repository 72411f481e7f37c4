package matrix

import (
	"context"
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A product goes to the runtime if it sums at least this many terms for each element, and has this many in all.
const (
	worthTerms = 64
	worthWork  = 1 << 19
)

// An Engine multiplies matrices. It is safe for concurrent use.
type Engine struct{ product, gram *live.Session }

// Start loads the engine's graphs. The caller must close it.
func Start(ctx context.Context, r *live.Runtime) (*Engine, error) {
	product, err := r.Load(ctx, transposedProduct("a", "b"), live.LoadOptions{})
	if err != nil {
		return nil, err
	}
	gram, err := r.Load(ctx, transposedProduct("a"), live.LoadOptions{})
	if err != nil {
		product.Close()
		return nil, err
	}
	return &Engine{product, gram}, nil
}

// transposedProduct is a model of firstᵀ·last. Only with transA does the runtime
// cut its sums at the same places, however it divides the result among threads.
func transposedProduct(names ...string) *graph.Model {
	m := graph.New("product", 13)
	g := m.Graph()
	for _, name := range names {
		g.AddInput(name, graph.TensorType(tensorvalue.Float32, graph.Named("terms"), graph.Named(name+"_columns")))
	}
	g.AddOutput(g.AddNode(graph.NodeSpec{
		Op:      "Gemm",
		Inputs:  []*graph.Value{g.Inputs()[0], g.Inputs()[len(names)-1]},
		Outputs: []string{"c"},
		Attrs:   []*graph.Attribute{graph.IntAttr("transA", 1)},
	}).Output(0))
	return m
}

// Close frees the engine's graphs.
func (e *Engine) Close() {
	e.product.Close()
	e.gram.Close()
}

// Subtract takes aᵀ·b from c.
func (e *Engine) Subtract(ctx context.Context, c, a, b Matrix) error {
	if a.Rows < worthTerms || a.Rows*c.Rows*c.Cols < worthWork {
		subtractProduct(c, a, b)
		return nil
	}
	return addResult(ctx, e.product, c, -1, map[string]Matrix{"a": a, "b": b})
}

// AddGram adds xᵀ·x to gram.
func (e *Engine) AddGram(ctx context.Context, gram, x Matrix) error {
	return addResult(ctx, e.gram, gram, 1, map[string]Matrix{"a": x})
}

func addResult(ctx context.Context, s *live.Session, c Matrix, sign float32, operands map[string]Matrix) error {
	inputs := live.Tensors{}
	for name, m := range operands {
		value, err := tensorvalue.Zeros(tensorvalue.Float32, []int64{int64(m.Rows), int64(m.Cols)})
		if err != nil {
			return err
		}
		data, _ := tensorvalue.Data[float32](value) // it has just been made so
		for i := range m.Rows {
			copy(data[i*m.Cols:], m.Row(i))
		}
		inputs[name] = value
	}
	results, err := s.Run(ctx, inputs)
	if err != nil {
		return fmt.Errorf("multiply matrices: %w", err)
	}
	data, err := tensorvalue.Data[float32](results["c"])
	if err != nil {
		return err
	}
	for i := range c.Rows {
		row := c.Row(i)
		for j, element := range data[i*c.Cols:][:len(row)] {
			row[j] += sign * element
		}
	}
	return nil
}
