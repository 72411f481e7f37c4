package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

func stringNormalizer(c *Call) {
	x, ok := c.atLeast(0, 1)
	if !ok {
		return
	}
	if len(ops.Strings(c.Node, "stopwords")) == 0 && !c.Runtime {
		sameShape(c)
	} else {
		c.set(0, lists.With(x, len(x)-1, sym.Expr{})...)
	}
}

func stringSplit(c *Call) {
	if x := c.in(0); x.Ranked {
		c.set(0, append(slices.Clone(x.Dims), sym.Expr{})...)
		c.like(1, x)
	}
}

func tfIdfVectorizer(c *Call) {
	x, ok := c.atLeast(0, 1)
	if indexes := ops.Ints(c.Node, "ngram_indexes"); ok && len(indexes) > 0 {
		c.set(0, lists.With(x, len(x)-1, sym.Add(sym.Int(slices.Max(indexes)), one))...)
	}
}
