package rules

import (
	"errors"
	"math"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// smallBytes is the size up to which a tensor is simply read, or computed and kept.
const smallBytes = 16 << 10

// errVaries means that a value is no constant, which is not worth reporting.
var errVaries = errors.New("not a constant")

// weights returns the readable tensors of values, with nil for an omitted one.
// The error is errVaries, or else a reason to report.
func weights(values ...*graph.Value) ([]*graph.Tensor, error) {
	var reason error
	for _, v := range values {
		switch {
		case edit.Overridable(v):
			reason = ErrOverridable
		case v != nil && v.Constant() == nil:
			return nil, errVaries
		}
	}
	if reason != nil {
		return nil, reason
	}
	found := make([]*graph.Tensor, len(values))
	for i, v := range values {
		if found[i] = v.Constant(); v != nil && found[i].Check() != nil {
			return nil, ErrNoData
		}
	}
	return found, nil
}

// reportable drops errVaries.
func reportable(err error) error {
	if errors.Is(err, errVaries) {
		return nil
	}
	return err
}

// numbers reads a constant. An omitted one has no numbers.
func numbers(v *graph.Value) ([]float64, error) {
	found, err := weights(v)
	if err != nil || v == nil {
		return nil, err
	}
	value, err := found[0].Value()
	if err != nil {
		return nil, ErrNoData
	}
	return value.Float64s()
}

// scalar returns the one element of a constant that cannot add dims to like when they broadcast.
func scalar(e *edit.Editor, v, like *graph.Value) (float64, bool) {
	shape, static := e.Facts.Of(v).Static()
	if !static || len(shape) > max(e.Rank(like), 0) || !ops.AllAre(shape, 1) {
		return 0, false
	}
	return ops.Number(e.Facts, v)
}

// isScalar reports whether v is a scalar that is want as nearly as a float32 can be.
func isScalar(e *edit.Editor, v, like *graph.Value, want float64) bool {
	got, ok := scalar(e, v, like)
	return ok && near(got, want)
}

// near allows for an exporter's rounding of an irrational number, in the last two bits of a float32.
func near(got, want float64) bool {
	if float64(float32(want)) == want {
		return got == want
	}
	return math.Abs(got-want) <= math.Abs(want)*0x1p-22
}

// filledWith reports whether every element of v is exactly number. It stops
// reading a large constant at the first that is not.
func filledWith(v *graph.Value, number float64) bool {
	t := v.Constant()
	if n := edit.Producer(v, "ConstantOfShape"); n != nil {
		t = ops.Fill(n)
	}
	if t == nil || t.Type().Bits() < 8 {
		return false
	}
	element, err := tensorvalue.Scalar(number).Convert(t.Type())
	if err != nil {
		return false
	}
	_, err = t.WriteTo(&repeats{pattern: element.Bytes()})
	return err == nil
}

// repeats is a writer that fails unless it is given one pattern over and over.
type repeats struct {
	pattern []byte
	at      int
}

var errDiffers = errors.New("the bytes differ")

func (r *repeats) Write(data []byte) (int, error) {
	for i, b := range data {
		if b != r.pattern[r.at%len(r.pattern)] {
			return i, errDiffers
		}
		r.at++
	}
	return len(data), nil
}

// floats adds a constant of type elem, which is a float type, with as many numbers as shape holds.
func floats(b edit.Builder, elem tensorvalue.Type, list []float64, shape ...int64) *graph.Value {
	value, _ := tensors.New(elem, shape, list)
	return b.Const(value)
}

// smallInts is Facts.Ints for a tensor that is cheap to read.
func smallInts(e *edit.Editor, v *graph.Value) ([]int64, bool) {
	if t := v.Constant(); t != nil && t.ByteSize() > smallBytes {
		return nil, false
	}
	return e.Facts.Ints(v)
}
