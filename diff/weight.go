package diff

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A weight is a tensor that has been read once.
type weight struct {
	*graph.Tensor
	hash    uint64 // of type, shape and elements
	missing bool   // its data file is
}

func (s *side) read(name string, t *graph.Tensor) *weight {
	var elements maphash.Hash
	elements.SetSeed(seed)
	err := writeElements(&elements, t)
	w := &weight{Tensor: t, hash: mix(elements.Sum64(), uint64(t.Type())), missing: errors.Is(err, graph.ErrDataMissing)}
	for _, size := range t.Shape() {
		w.hash = mix(w.hash, uint64(size))
	}
	if err != nil && !w.missing && s.err == nil {
		s.err = fmt.Errorf("tensor %q: %w", name, err)
	}
	return w
}

func writeElements(w io.Writer, t *graph.Tensor) error {
	if t.Type() != tensorvalue.String {
		_, err := t.WriteTo(w)
		return err
	}
	value, err := t.Value()
	for i := 0; err == nil && i < value.Len(); i++ {
		_, err = fmt.Fprintf(w, "%q", value.At(i))
	}
	return err
}

// tensorText returns the type, and the elements if they are few.
func tensorText(t *graph.Tensor) string {
	const most = 8
	if t.Len() <= most {
		if value, err := t.Value(); err == nil {
			return value.String()
		}
	}
	return tensors.TypeOf(t).String()
}

// A Distance says how far apart two tensors of one shape are.
type Distance struct {
	Elements, Differing int64
	// MaxError is the largest absolute difference. It is infinite if elements differ of which one is not finite.
	MaxError float64
	// Cosine is that of the angle between the finite elements: 1 if both tensors are zero, 0 if one is.
	Cosine float64
}

// describeWeights says how two weights differ.
func describeWeights(a, b *weight) (message string, d *Distance, err error) {
	before, after := tensorText(a.Tensor), tensorText(b.Tensor)
	if before != after {
		message = before + " becomes " + after
	}
	real := func(w *weight) bool { return !w.missing && w.Type() != tensorvalue.String && !w.Type().IsComplex() }
	if slices.Equal(a.Shape(), b.Shape()) && real(a) && real(b) {
		if d, err = distance(a.Tensor, b.Tensor); err != nil {
			return "", nil, err
		}
	}
	switch {
	case message == "" && d == nil:
		return before + " has other elements", nil, nil
	case message == "" && d.Differing == 0:
		return before + " has other bits, such as the sign of a zero", d, nil
	case d == nil || d.Differing == 0 || before != tensors.TypeOf(a.Tensor).String():
		return message, d, nil
	case message == "":
		message = before
	}
	return fmt.Sprintf("%s: %d of %d elements differ, by up to %.3g (cosine %.6f)", message, d.Differing, d.Elements, d.MaxError, d.Cosine), d, nil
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
