package opset

import (
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxTransform is the longest Fourier transform that is multiplied out. Its basis takes 128 MB when the model is loaded.
const maxTransform = 1 << 12

// Frames says how an STFT cuts its signal. Step and Length hold only if Fixed.
type Frames struct {
	Window       *graph.Value // may be nil
	Step, Length int64
	Fixed        bool
}

// FramesOf reads the operands of the STFT at a site.
func FramesOf(s edit.Site) Frames {
	const stepInput, windowInput, lengthInput = 1, 2, 3
	f := Frames{Window: s.In(windowInput)}
	f.Length, _ = s.Size(f.Window, 0)
	if given, _ := s.Editor.Facts.Ints(s.In(lengthInput)); len(given) == 1 {
		f.Length = given[0]
	}
	if step, _ := s.Editor.Facts.Ints(s.In(stepInput)); len(step) == 1 {
		f.Step, f.Fixed = step[0], f.Length > 0
	}
	return f
}

// stft convolves a real signal with the windowed Fourier basis.
func stft(s *site) error {
	x, cut := s.In(0), FramesOf(s.Site)
	window, step, length := cut.Window, cut.Step, cut.Length
	if isReal := s.Rank() == 2 || s.Rank() == 3 && s.Fact(x).Dim(2).Is(1); !isReal || !cut.Fixed || length > maxTransform || !s.Elem().IsFloat() {
		return s.needs("STFT of a complex signal, or with frames that are not fixed,")
	}
	bins := length
	if s.Int("onesided") != 0 {
		bins = length/2 + 1
	}
	basis := s.fourierBasis(2*bins, 1, length)
	if window != nil {
		basis = s.Op("Mul", basis, window)
	}
	if s.Elem() == tensorvalue.Float64 { // in which ONNX Runtime has no Conv
		signal := s.reshape(x, s.DimsAt(x, 0, 1))
		starts := s.Op("Range", s.Integer(0), s.Op("Sub", s.Dim(x, 1), s.Integer(length-1)), s.Integer(step))
		frames := s.OnAxis(1).Op("Gather", signal, s.Op("Add", s.Unsqueeze(starts, 1), s.indices(basis, 2)))
		return s.replace(s.Reshape(s.Op("MatMul", frames, s.Transpose(s.Squeeze(basis, 1), 1, 0)), 0, 0, bins, 2))
	}
	spectra := s.With(graph.IntsAttr("strides", step), graph.IntsAttr("kernel_shape", length)).Op("Conv", s.reshape(x, s.DimsAt(x, 0), s.Ints(1), s.DimsAt(x, 1)), basis)
	return s.replace(s.Reshape(s.Transpose(spectra, 0, 2, 1), 0, 0, bins, 2))
}

// fourierBasis gives a real and an imaginary row for each frequency, in a tensor of those dims.
// A large one is computed in the graph, from nodes that a runtime folds when it loads the model.
func (s *site) fourierBasis(dims ...int64) *graph.Value {
	elem, bins, length := s.Elem(), dims[0]/2, dims[len(dims)-1]
	step := -2 * math.Pi / float64(length)
	if 2*bins*length <= maxTable {
		return s.Deferred(elem, dims, func() (*tensorvalue.Value, error) {
			rows := make([]float64, 2*bins*length)
			for k := range bins {
				for t := range length {
					rows[(2*k+1)*length+t], rows[2*k*length+t] = math.Sincos(step * float64(k*t%length))
				}
			}
			return tensors.New(elem, dims, rows)
		})
	}
	number := func(value int64) *graph.Value { return s.Scalar(tensorvalue.Int32, float64(value)) }
	times, frequencies := s.Op("Range", number(0), number(length), number(1)), s.Op("Range", number(0), number(bins), number(1))
	angles := s.Op("Mul", s.Cast(times, tensorvalue.Float64), s.Scalar(tensorvalue.Float64, step))
	turns := s.With(graph.IntAttr("fmod", 1)).Op("Mod", s.Op("Mul", s.Unsqueeze(frequencies, 1, 2), times), number(length))
	part := func(op string) *graph.Value { return s.Op("Gather", s.Cast(s.Op(op, angles), elem), turns) }
	return s.Reshape(s.Concat(1, part("Cos"), part("Sin")), dims...)
}

// dft multiplies by the Fourier basis. A complex signal a + ib gives F(a) + iF(b).
func dft(s *site) error {
	x, last := s.In(0), s.Rank()-1
	axis, err := s.Axis()
	if err != nil {
		return err
	}
	length, fixed := s.Fact(x).Dim(axis).Int()
	parts, _ := s.Fact(x).Dim(last).Int()
	inverse, onesided := s.Int("inverse") != 0, s.Int("onesided") != 0
	given, _ := s.Editor.Facts.Ints(s.In(1))
	if !fixed || length < 1 || length > maxTransform || parts < 1 || parts > 2 || axis == last || inverse && onesided ||
		!s.Elem().IsFloat() || s.In(1) != nil && !slices.Equal(given, []int64{length}) {
		return s.needs("a DFT that is long, padded, one-sided and inverse, or not fixed in length")
	}
	bins := length
	if onesided {
		bins = length/2 + 1
	}
	// With the axis last, each row is [parts, length], and becomes [parts, bins, 2].
	rows := s.Transpose(x, append(slices.Delete(ops.Span(0, last+1), axis, axis+1), axis)...)
	basis := s.Transpose(s.fourierBasis(2*bins, length), 1, 0)
	spectra := s.Reshape(s.Op("MatMul", rows, basis), append(make([]int64, last), bins, 2)...)
	part := func(i float64) *graph.Value {
		return s.OnAxis(last-1).Op("Gather", spectra, s.Scalar(tensorvalue.Int64, i))
	}
	pair := func(re, im float64) *graph.Value { return s.As(s.Const(tensorvalue.Vector(re, im)), s.Elem()) }
	y, timesI := part(0), pair(-1, 1)
	if share := 1 / float64(length); inverse { // the conjugate basis
		y, timesI = s.Op("Mul", y, pair(share, -share)), pair(share, share)
	}
	if parts == 2 {
		swapped := s.OnAxis(last).Op("Gather", part(1), s.Ints(1, 0))
		y = s.Op("Add", y, s.Op("Mul", swapped, timesI))
	}
	return s.replace(s.Transpose(y, append(slices.Insert(ops.Span(0, last-1), axis, last-1), last)...))
}

// dftAxis writes out the default, which is 1 for the attribute and -2 for the input.
func dftAxis(s *site) error {
	switch {
	case !s.down():
		s.SetAttrs(graph.IntAttr("axis", s.Int("axis")))
	case s.In(2) == nil:
		s.SetAttrs(graph.IntAttr("axis", -2))
	}
	return nil
}
