package tensors

import (
	"bufio"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// InPieces gives the elements of t, read as elem, to visit a few thousand at a time, so that
// memory does not grow with the tensor. The type must have a whole number of bytes.
func InPieces(t *graph.Tensor, elem tensorvalue.Type, visit func([]float64)) error {
	buffered := bufio.NewWriterSize(pieceWriter{elem, visit}, int(min(pieceBytes, t.ByteSize())))
	if _, err := t.WriteTo(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

const pieceBytes = 32 << 10

type pieceWriter struct {
	elem  tensorvalue.Type
	visit func([]float64)
}

func (w pieceWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		value, err := tensorvalue.FromBytes(w.elem, []int64{int64(len(piece) * 8 / w.elem.Bits())}, piece)
		if err != nil {
			return 0, err
		}
		numbers, err := value.Float64s()
		if err != nil {
			return 0, err
		}
		w.visit(numbers)
	}
	return len(data), nil
}
