package live

import (
	"context"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/transform"
)

// withSizes returns a clone of m whose inputs have the given sizes.
func withSizes(m *graph.Model, dims map[string]int64, shapes map[string][]int64) (*graph.Model, error) {
	m = m.Clone()
	if len(dims)+len(shapes) == 0 {
		return m, nil
	}
	return m, transform.FixShapes(m, transform.ShapeOptions{Dims: dims, Shapes: shapes})
}

// loadOn loads m, with its own outputs, on a target whose providers are in o.
func (r *Runtime) loadOn(ctx context.Context, m *graph.Model, target epcompat.Target, o ort.Options) (*Session, error) {
	return r.load(ctx, m.Clone(), loading{values: query.Names(m.Graph().Outputs()), target: &target, options: o})
}

// partitions counts the claims of the target's first provider.
func (s *Session) partitions() (count int) {
	for _, group := range s.loaded.Assignment {
		if group.Provider == s.execution.Target.EP {
			count++
		}
	}
	return count
}
