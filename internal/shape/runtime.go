package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/schema"
	"github.com/onnxtool/onnxtool/internal/sym"
)

// runtimeInfersShape reports whether ONNX Runtime has a shape function for this version of the operator.
func runtimeInfersShape(n *graph.Node, op *schema.Op) bool {
	switch n.Op() {
	case "LessOrEqual", "GreaterOrEqual":
		return op.Since >= 16
	case "Compress":
		return op.Since >= 11
	case "GroupNormalization", "MeanVarianceNormalization", "Scaler", "Imputer", "Normalizer", "FeatureVectorizer",
		"LinearRegressor", "SVMRegressor":
		return false
	}
	return true
}

// limitToRuntime drops what ONNX Runtime cannot hold: a dim that is neither a
// number nor a name, and the value of anything but a constant.
func (c *Call) limitToRuntime() {
	for i := range c.Out {
		out := &c.Out[i]
		out.Elements, out.fractions, out.data, out.hint = nil, nil, nil, nil
		if slices.ContainsFunc(out.Dims, isCompound) {
			out.Dims = mapped(out.Dims, func(d sym.Expr) sym.Expr {
				if isCompound(d) {
					return sym.Expr{}
				}
				return d
			})
		}
		if out.Contents != nil {
			out.Contents = &Contents{Item: out.Item.WithoutValue()}
		}
	}
	if c.Node.Domain() == "" && c.Faults == nil {
		c.Out[0].hint = c.propagate()
	}
}

func isCompound(d sym.Expr) bool {
	if !d.Known() || d.IsInt() {
		return false
	}
	_, isName := d.Name()
	return !isName
}

// Merge combines f, newly inferred and not shared yet, with what ONNX Runtime
// held before. It keeps a known dim, and where the two conflict, forgets it.
func (f *Fact) Merge(old *Fact) {
	switch {
	case f.ConflictsInShape(old):
		joined := Join(f.WithoutValue(), old)
		f.Ranked, f.Dims = joined.Ranked, joined.Dims
		f.FillType(old)
	case f.Ranked && old.Ranked && !slices.Equal(f.Dims, old.Dims):
		f.Dims = slices.Clone(f.Dims)
		for i, d := range old.Dims {
			if d.Known() && !f.Dims[i].IsInt() {
				f.Dims[i] = d
			}
		}
		f.FillType(old)
	default:
		f.Fill(old)
	}
}
