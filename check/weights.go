package check

import (
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func (c *checker) checkChecksum(at place, t *graph.Tensor) {
	if where, _ := t.External(); where.Checksum != "" && c.once("checksum", where.Location, where.Checksum) {
		if err := t.CheckChecksum(); err != nil {
			c.report(&dataChecksum, at, "%v", err)
		}
	}
}

// checkFinite reads a tensor piece by piece, so that memory does not grow with it.
func (c *checker) checkFinite(at place, attribute string, t *graph.Tensor) {
	elem, census := t.Type(), &census{}
	switch {
	case t.Type() == tensorvalue.Complex64:
		elem = tensorvalue.Float32
	case t.Type() == tensorvalue.Complex128:
		elem = tensorvalue.Float64
	case !t.Type().IsFloat() || t.Type().Bits() < 8: // narrower floats are all finite
		return
	}
	switch err := tensors.InPieces(t, elem, census.add); {
	case err != nil:
		c.report(&tensorSize, at, "%s%v", inAttribute(attribute), err)
	case census.nans > 0 || census.infinities > 0 && census.others > 0:
		c.report(&nonFinite, at, "%sof %d values, %d are NaN and %d infinite", inAttribute(attribute), t.Len(), census.nans, census.infinities)
	}
}

// A census counts the kinds of number in a tensor.
type census struct {
	nans, infinities int64
	others           int64 // finite and not zero
}

func (c *census) add(numbers []float64) {
	for _, x := range numbers {
		switch {
		case math.IsNaN(x):
			c.nans++
		case math.IsInf(x, 0):
			c.infinities++
		case x != 0:
			c.others++
		}
	}
}

// maxReadElements bounds the scales and zero points that are read without Options.Weights.
const maxReadElements = 4096

// numbers returns the elements of a constant, unless it is large and weights are not to be read.
func (c *checker) numbers(v *graph.Value) ([]float64, bool) {
	t := v.Constant()
	if t == nil || t.Len() > maxReadElements && !c.options.Weights {
		return nil, false
	}
	numbers, err := tensors.Numbers(t) // an error is reported with the tensor
	return numbers, err == nil
}
