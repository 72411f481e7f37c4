package tensors

import (
	"bufio"
	"encoding/binary"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// InPieces gives the elements of t, read as elem, to visit a few thousand at a time, so that
// memory does not grow with the tensor. The type must have a whole number of bytes. Visit must not keep its argument.
func InPieces(t *graph.Tensor, elem tensorvalue.Type, visit func([]float64)) error {
	buffered := bufio.NewWriterSize(&pieceWriter{elem: elem, visit: visit}, int(min(pieceBytes, t.ByteSize())))
	if _, err := t.WriteTo(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

const pieceBytes = 32 << 10

type pieceWriter struct {
	elem    tensorvalue.Type
	visit   func([]float64)
	numbers []float64
}

func (w *pieceWriter) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, pieceBytes) {
		if w.elem == tensorvalue.Float32 { // most weights, for which nothing need be allocated
			w.numbers = slices.Grow(w.numbers[:0], len(piece)/4)[:len(piece)/4]
			for i := range w.numbers {
				w.numbers[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(piece[4*i:])))
			}
			w.visit(w.numbers)
			continue
		}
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
