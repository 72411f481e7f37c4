package diff

import (
	"errors"
	"io"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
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
	var sums tensors.Sums
	for left := d.Elements; left > 0; left -= chunk {
		xs, errA := readNumbers(first, a.Type(), min(left, chunk))
		ys, errB := readNumbers(second, b.Type(), min(left, chunk))
		if err := errors.Join(errA, errB); err != nil {
			return nil, err
		}
		for i, x := range xs {
			if sums.Add(x, ys[i]) > 0 {
				d.Differing++
			}
		}
	}
	d.MaxError, d.Cosine = sums.MaxError, sums.Cosine()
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
