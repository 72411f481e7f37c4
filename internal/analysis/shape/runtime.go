package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// runtimeInfersShape reports whether ONNX Runtime gives the outputs of this node any shape at all.
func (c *Call) runtimeInfersShape() bool {
	switch c.Node.Op() {
	case "GroupNormalization", "MeanVarianceNormalization", "Scaler", "Imputer", "Normalizer", "FeatureVectorizer",
		"LinearRegressor", "SVMRegressor", "ReduceSumInteger", "Rfft", "Irfft", "ComplexMul", "ComplexMulConj", "CDist":
		return false
	case "LessOrEqual", "GreaterOrEqual":
		return c.schema.Since >= 16
	case "Compress":
		return c.schema.Since >= 11
	case "Reshape":
		return c.schema.Since >= 14 || c.knows(1)
	case "Split":
		return c.knows(1) || !c.in(0).Dim(int(ops.Int(c.Node, "axis"))).IsInt()
	case "Pad":
		return c.knows(3)
	case "Attention", "Col2Im", "DepthToSpace", "SpaceToDepth":
		return c.in(0).Ranked
	case "GridSample":
		return c.in(0).Ranked && c.in(1).Ranked
	case "MaxUnpool":
		return !c.has(2)
	case "BlackmanWindow", "HammingWindow", "HannWindow":
		return c.knows(0)
	case "MelWeightMatrix":
		return c.knows(0) && c.knows(1)
	case "STFT":
		return c.in(0).Dim(1).IsInt() && c.knows(1) && c.knows(3) && (c.has(3) || c.in(2).Dim(0).IsInt())
	}
	return true
}

// knows reports whether input i is omitted, or has a value that a shape function can read.
func (c *Call) knows(i int) bool { return !c.has(i) || c.in(i).IsConstant() || c.in(i).hint != nil }

// runtimeInfersCache reports whether ONNX Runtime gives the later outputs of an attention operator a shape.
func (c *Call) runtimeInfersCache() bool {
	past := c.in(c.schema.InputIndex("past_key")).Dim(2)
	switch c.Node.Op() {
	case "MultiHeadAttention":
		return past.IsInt() && c.Out[1].Dim(2).IsInt() && !c.has(8)
	case "GroupQueryAttention":
		return c.Out[1].Dim(2).IsInt()
	}
	return true
}

// limitToRuntime drops what ONNX Runtime cannot hold: a dim that is neither a
// number nor a name, and the value of anything but a constant.
func (c *Call) limitToRuntime() {
	cached := len(c.Out) == 1 || c.runtimeInfersCache()
	for i := range c.Out {
		out := &c.Out[i]
		if i > 0 && !cached {
			out.Ranked, out.Dims = false, nil
		}
		out.Elements, out.fractions, out.data, out.hint = nil, nil, nil, nil
		if slices.ContainsFunc(out.Dims, isCompound) {
			out.Dims = lists.Map(out.Dims, func(d sym.Expr) sym.Expr {
				if isCompound(d) {
					return sym.Expr{}
				}
				return d
			})
		}
		if out.Kind == graph.OptionalKind {
			out.Contents = &Contents{Item: out.Inside().Item.WithoutValue()}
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
	case f.Kind == graph.SequenceKind: // its items have a shape only if one is declared
		if f.Contents = f.WithoutShape().Contents; old.Kind == f.Kind && old.Contents != nil {
			f.Contents = old.Contents
		}
	case f.ConflictsInShape(old):
		joined := Join(f.WithoutValue(), old)
		f.Ranked, f.Dims = joined.Ranked, joined.Dims
		f.FillType(old)
	case f.Ranked && old.Ranked && !slices.Equal(f.Dims, old.Dims):
		for i, d := range old.Dims {
			if d.Known() && !f.Dims[i].IsInt() && f.Dims[i] != d {
				f.Dims = lists.With(f.Dims, i, d)
			}
		}
		f.FillType(old)
	default:
		f.Fill(old)
	}
}
