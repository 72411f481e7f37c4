package shape

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/analysis/sym"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// channelsLast runs a rule for channels-first tensors on input 0 and output 0
// in the other layout.
func channelsLast(c *Call, rule func(*Call)) {
	if len(c.In) == 0 || c.in(0).Rank() < 3 {
		return
	}
	x := c.In[0]
	c.In[0] = channelsFirst(x)
	rule(c)
	c.In[0] = x
	for i := range c.Out {
		if dims := c.Out[i].Dims; len(dims) >= 3 && (i == 0 || c.Out[i].Elem == tensorvalue.Int64) {
			c.set(i, movedLast(dims)...)
		}
	}
}

func channelsFirst(x *Fact) *Fact {
	last := x.Rank() - 1
	return Tensor(x.Elem, slices.Concat(x.Dims[:1], x.Dims[last:], x.Dims[1:last])...)
}

// movedLast returns dims with the channels at the end.
func movedLast(dims []sym.Expr) []sym.Expr { return slices.Concat(dims[:1], dims[2:], dims[1:2]) }
