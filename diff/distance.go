package diff

import (
	"errors"
	"io"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A Distance says how far apart two tensors of one shape are.
type Distance struct {
	Elements, Differing int64
	// MaxError is the largest absolute difference. It is infinite if elements differ of which one is not finite.
	MaxError float64
	// Cosine is that of the angle between the finite elements: 1 if both tensors are zero, 0 if one is.
	Cosine float64
}

func distance(a, b *graph.Tensor) (*Distance, error) {
	const chunk = 1 << 16
	first, second := stream(a), stream(b)
	defer func() { _, _ = first.Close(), second.Close() }()
	d := &Distance{Elements: a.Len()}
	var product, squaresA, squaresB float64
	for left := d.Elements; left > 0; left -= chunk {
		xs, errA := readNumbers(first, a.Type(), min(left, chunk))
		ys, errB := readNumbers(second, b.Type(), min(left, chunk))
		if err := errors.Join(errA, errB); err != nil {
			return nil, err
		}
		for i, x := range xs {
			y := ys[i]
			gap := math.Abs(x - y)
			if gap < math.Inf(1) {
				product, squaresA, squaresB = product+x*y, squaresA+x*x, squaresB+y*y
			} else {
				gap = math.Inf(1)
			}
			if x != y && (!math.IsNaN(x) || !math.IsNaN(y)) {
				d.Differing, d.MaxError = d.Differing+1, max(d.MaxError, gap)
			}
		}
	}
	if squaresA > 0 && squaresB > 0 {
		d.Cosine = product / math.Sqrt(squaresA) / math.Sqrt(squaresB)
	} else if squaresA == squaresB {
		d.Cosine = 1
	}
	return d, nil
}

func stream(t *graph.Tensor) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		_, err := t.WriteTo(w)
		w.CloseWithError(err)
	}()
	return r
}

func readNumbers(r io.Reader, elem tensorvalue.Type, count int64) ([]float64, error) {
	value, err := tensorvalue.Read(elem, []int64{count}, r)
	if err != nil {
		return nil, err
	}
	return value.Float64s()
}
