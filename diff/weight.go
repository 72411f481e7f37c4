package diff

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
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
