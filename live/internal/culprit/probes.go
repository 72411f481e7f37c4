package culprit

import (
	"cmp"
	"io"
	"os"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// A probe is a value of A at which the models are compared. Its errors are sums of squares.
type probe struct {
	a, b       *graph.Value
	candidates []candidate
	output     bool
	softmax    bool // see feedsSoftmax
	flat       *saturation
	// heavy is the product that the provider fuses into this value, as a MatMul into the Add of a Gemm. It takes the blame.
	heavy *graph.Value
	kept  bool // b was found to stand for a

	// got is b in the type, layout and scale of a, and unscaled is that without the scale.
	// They are held while stages read them, and only if they can take the place of a.
	got, unscaled ort.Value
	rescaled      bool

	norm, largest float64
	total         float64 // b against a
	inherited     float64 // A's operators on B's operands, against a
	local         float64 // b against that
	excused       bool    // it also adds differences that look like those of a mask
	parents       []link
	alone         stored // a with only the local error

	localUnscaled float64 // the relative local error, with all at the scale of B
	misscaled     bool    // its scale is a fault
	clippedAgain  bool    // see saturatesAgain
	owedTo        *probe  // the probe whose scale or clipping its local error follows from

	share     float64
	confirmed bool
}

// A link leads to a probe that another is computed from. The weights of a probe's links sum to 1.
type link struct {
	*probe
	weight float64
}

// relative divides an error by the size of the value, or of the error if the value is zero.
func (p *probe) relative(squares float64) float64 { return squares / cmp.Or(p.norm, squares, 1) }

// suspect reports whether the local error is large, by itself or beside the rest, so that it may be worth confirming.
func (p *probe) suspect() bool {
	return p.excused || p.local > p.total/100 || p.relative(p.local) > 1e-6
}

func (p *probe) culprit() *probe { return cmp.Or(p.owedTo, p) }

// A store keeps tensors out of memory until it is known which of them are suspects.
type store struct {
	file *os.File
	size int64
}

type stored struct {
	elem   tensorvalue.Type // Undefined if nothing was stored
	shape  []int64
	offset int64
}

func newStore(folder string) (*store, error) {
	file, err := os.CreateTemp(folder, "values")
	return &store{file: file}, err
}

func (s *store) put(t *tensorvalue.Value) (stored, error) {
	at := stored{t.Type(), t.Shape(), s.size}
	written, err := s.file.WriteAt(t.Bytes(), s.size)
	s.size += int64(written)
	return at, err
}

func (s *store) get(at stored) (*tensorvalue.Value, error) {
	return tensorvalue.Read(at.elem, at.shape, io.NewSectionReader(s.file, at.offset, s.size-at.offset))
}

func (s *store) close() {
	_ = s.file.Close() // nothing in it is needed any more
	_ = os.Remove(s.file.Name())
}
