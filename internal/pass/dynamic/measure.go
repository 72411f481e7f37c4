package dynamic

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An axisOf is one axis of a value.
type axisOf struct {
	value *graph.Value
	axis  int
}

// A measurement is a dim as a graph computes it.
type measurement struct {
	graph *graph.Graph
	dim   sym.Expr
}

// offer lets later nodes read their sizes from these values.
func (r *repairer) offer(values []*graph.Value) {
	for _, v := range values {
		for axis, d := range r.Dims(v) {
			if _, known := r.sources[d]; !known && !d.IsInt() && v.Constant() == nil {
				r.sources[d] = axisOf{v, axis}
			}
		}
	}
}

// product returns the dim of l, which can be measured from now on.
func (r *repairer) product(l layout) sym.Expr {
	if d := l.dim(); len(l) > 1 && r.latest[d] == nil {
		r.latest[d] = l
	}
	return l.dim()
}

// measure builds a vector whose one element is d, or returns nil if no earlier value tells it.
func (r *repairer) measure(d sym.Expr) *graph.Value {
	if size, fixed := d.Int(); fixed {
		return r.b.Ints(size)
	}
	key := measurement{r.graph, d}
	if v, tried := r.measured[key]; tried {
		return v
	}
	r.measured[key] = nil // a quotient and a product may be defined by each other
	v := r.compute(d)
	if r.measured[key] = v; v == nil {
		delete(r.measured, key)
	}
	return v
}

func (r *repairer) compute(d sym.Expr) (v *graph.Value) {
	if source, known := r.sources[d]; known {
		return r.b.Op("Gather", r.b.Op("Shape", source.value), r.b.Ints(int64(source.axis)))
	} else if r.b.Opset() < 7 {
		return nil
	}
	if q, known := r.quotients[d]; known {
		if v = r.measure(q.of); v == nil {
			return nil
		} else if q.plus != 0 {
			v = r.b.Op("Add", v, r.b.Ints(q.plus))
		}
		return r.b.Op("Div", v, r.b.Ints(q.by))
	}
	for _, factor := range r.latest[d] {
		switch next := r.measure(factor); {
		case next == nil:
			return nil
		case v == nil:
			v = next
		default:
			v = r.b.Op("Mul", v, next)
		}
	}
	return v
}

// vector builds a list of sizes, or returns nil.
func (r *repairer) vector(dims []sym.Expr) *graph.Value {
	if sizes, static := sym.Static(dims); static {
		return r.b.Ints(sizes...)
	}
	var pieces []*graph.Value
	for len(dims) > 0 {
		count := slices.IndexFunc(dims, func(d sym.Expr) bool { return !d.IsInt() })
		if count == 0 {
			pieces, dims = append(pieces, r.measure(dims[0])), dims[1:]
			continue
		} else if count < 0 {
			count = len(dims)
		}
		pieces, dims = append(pieces, r.vector(dims[:count])), dims[count:]
	}
	if len(pieces) == 1 {
		return pieces[0]
	} else if slices.Contains(pieces, nil) {
		return nil
	}
	return r.b.Concat(0, pieces...)
}

func (r *repairer) number(n int64) *graph.Value { return r.b.Const(tensorvalue.Scalar(n)) }

// scalar builds d as a tensor of rank 0, or returns nil.
func (r *repairer) scalar(d sym.Expr) *graph.Value {
	if size, fixed := d.Int(); fixed {
		return r.number(size)
	} else if v := r.measure(d); v != nil {
		return r.b.Squeeze(v, 0)
	}
	return nil
}

var one = sym.Int(1)
