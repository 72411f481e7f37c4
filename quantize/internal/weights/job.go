package weights

import (
	"fmt"

	"github.com/onnxtool/onnxtool/quantize/internal/product"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A job is a request, with the view of its weights and the place for its result.
type job struct {
	Request
	product.View
	result *Rounded
}

func jobOf(q Request, result *Rounded) (*job, error) {
	view, err := product.Of(q.Node)
	if err != nil {
		return nil, err
	}
	shape := view.Weights.Shape()
	q.PerChannel = q.PerChannel && len(shape) > 1
	if q.Block > 0 && (q.Node.Is("ConvTranspose") || len(shape) == 1 || view.Depth != int(shape[view.DepthAxis])) {
		return nil, fmt.Errorf("its weights %v cannot be cut into blocks", shape)
	}
	return &job{q, view, result}, nil
}

// ownsScales reports whether each column has one scale, which no other shares.
func (p *job) ownsScales() bool {
	return p.PerChannel && p.Block == 0 && p.Channels == p.Groups*p.Columns
}

// correctsBias reports whether the mean of a column's error can be taken out.
func (p *job) correctsBias() bool {
	if p.Node.Is("ConvTranspose") {
		return false
	}
	if p.Bias == nil {
		return p.AddsBias
	}
	return p.Bias.Constant() != nil && p.Bias.Constant().Len() == int64(p.Channels)
}

// blocks returns the number of scales that a channel has, and the rows that each serves.
func (p *job) blocks() (count, rows int) {
	if p.Block <= 0 {
		return 1, p.Depth
	}
	return (p.Depth + p.Block - 1) / p.Block, p.Block
}

// integers returns the type of the result, and its bounds. Only 4 bits are few enough to need the one extra negative number.
func (p *job) integers() (elem tensorvalue.Type, least, most float32) {
	switch p.Bits {
	case 4:
		return tensorvalue.Int4, -8, 7
	case 16:
		return tensorvalue.Int16, -32767, 32767
	}
	return tensorvalue.Int8, -127, 127
}
