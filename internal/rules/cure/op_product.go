package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func productCures() []*Cure {
	const inFourier = "the same for finite inputs; of the results that an infinity reaches, others are NaN"
	dft := operator("dft-as-matmul", "write a DFT as a product with the Fourier basis", "DFT", dftAsMatMul, lacking()...).provided(finite(0), inFourier)
	stft := operator("stft-as-conv", "write an STFT as a Conv with the Fourier basis", "STFT", lowered(opset.STFT), lacking()...).provided(finite(0, 2), inFourier)
	return slices.Concat([]*Cure{
		operator("scale-gemm-operands", "move a Gemm's alpha and beta into its operands", "Gemm", scaleGemmOperands, reason.Attribute),
		operator("bias-as-vector", "give a product its bias as a vector of its own", "Gemm Add", biasAsVector, reason.Context),
		operator("gemm-as-matmul", "write a Gemm as MatMul and Add", "Gemm", gemmAsMatMul,
			lacking(reason.Attribute, reason.Arity, reason.Shape, reason.Rank, reason.ConstantInput)...),
		operator("einsum-as-matmul", "write an Einsum as Transpose and MatMul", "Einsum", lowered(opset.Einsum), lacking(reason.Attribute, reason.Arity)...),
		operator("stft-as-dft", "write an STFT as a DFT of gathered frames", "STFT", stftAsDFT, lacking()...),
	}, dft, stft)
}

// addend gives a Gemm's beta * C, or nil. Where the product has no terms, ONNX Runtime gives C itself.
func (s site) addend() (*graph.Value, error) {
	if s.in(2) == nil || s.float("beta") == 0 {
		return nil, nil
	}
	_, fixedInA := s.size(s.in(0), 1-int(min(s.int("transA"), 1)))
	if _, fixedInB := s.size(s.in(1), int(min(s.int("transB"), 1))); !fixedInA && !fixedInB && s.float("beta") != 1 {
		return nil, ErrNotFixed
	}
	return s.by("Mul", s.in(2), s.float("beta")), nil
}

// scalesWeights reports whether a Gemm's alpha can go into its second factor without an overflow, or a loss of small ones.
func (s site) scalesWeights() bool {
	alpha := math.Abs(s.float("alpha"))
	largest, _ := floatLimits(s.elem())
	return alpha == 1 || s.elem().Bits() >= 32 && alpha > 0x1p-24 && s.boundsOf(s.in(1)).within(largest/alpha)
}

func scaleGemmOperands(s site) error {
	if s.float("alpha") == 1 && s.float("beta") == 1 || !s.elem().IsFloat() {
		return nil
	}
	if !s.scalesWeights() {
		return errors.New("its alpha might take a factor out of range")
	}
	addend, err := s.addend()
	if err != nil {
		return err
	}
	return s.replace(s.except("alpha", "beta").Op("Gemm", s.in(0), s.by("Mul", s.in(1), s.float("alpha")), addend))
}

func biasAsVector(s site) error {
	at := 2
	if s.n.Is("Add") {
		isProduct := func(v *graph.Value) bool { return v.Producer().Is("MatMul") && s.e.Rank(v) >= 2 }
		at = 1 - slices.IndexFunc(s.n.Inputs(), isProduct)
	}
	if dims, fixed := s.sizes(s.in(at), 0); fixed && len(dims) == 2 && dims[0] == 1 {
		s.e.SetInput(s.n, at, s.Reshape(s.in(at), dims[1]))
	}
	return nil
}

func gemmAsMatMul(s site) error {
	if !s.elem().IsFloat() && (s.float("alpha") != 1 || s.float("beta") != 1) {
		return errors.New("it scales integers")
	}
	factors, alpha := []*graph.Value{s.in(0), s.in(1)}, s.float("alpha")
	if s.scalesWeights() {
		factors[1], alpha = s.by("Mul", factors[1], alpha), 1
	}
	for i, name := range []string{"transA", "transB"} {
		if s.int(name) != 0 {
			factors[i] = s.Transpose(factors[i], 1, 0)
		}
	}
	addend, err := s.addend()
	if err != nil {
		return err
	}
	return s.replace(s.chain("Add", s.scaledProduct(factors[0], factors[1], alpha), addend))
}

// scaledProduct gives alpha * a * b. In 16 bits it shrinks a factor first, as the bare product may overflow.
func (s site) scaledProduct(a, b *graph.Value, alpha float64) *graph.Value {
	if s.e.Elem(a) == tensorvalue.Float16 && math.Abs(alpha) < 1 {
		return s.Op("MatMul", s.by("Mul", a, alpha), b)
	}
	return s.by("Mul", s.Op("MatMul", a, b), alpha)
}

func dftAsMatMul(s site) error {
	const axisAsInput = 20
	if s.Opset() >= axisAsInput {
		axis, known := []int64{-2}, true
		if s.in(2) != nil {
			axis, known = s.e.Facts.Ints(s.in(2))
		}
		if !known || len(axis) != 1 {
			return ops.ErrNotConstant
		}
		s.e.SetAttr(s.n, graph.IntAttr("axis", axis[0]))
	}
	return opset.DFT.Apply(s.e, s.n)
}

func stftAsDFT(s site) error {
	const stepInput, windowInput, lengthInput = 1, 2, 3
	step, _ := s.e.Facts.Ints(s.in(stepInput))
	length, _ := s.size(s.in(windowInput), 0)
	if given, _ := s.e.Facts.Ints(s.in(lengthInput)); len(given) == 1 {
		length = given[0]
	}
	count, fixed := s.size(s.n.Output(0), 1)
	switch {
	case !fixed || s.rank() < 2 || len(step) != 1 || length < 1:
		return ErrNotFixed
	case count > maxTable/length:
		return errTooLarge
	}
	places := s.table(tensorvalue.Int64, []int64{count, length}, func(i int64) float64 { return float64(i/length*step[0] + i%length) })
	frames := s.onAxis(1).Op("Gather", s.in(0), places)
	if s.rank() == 2 { // a real signal, as PyTorch writes it
		frames = s.Unsqueeze(frames, 3)
	}
	if window := s.in(windowInput); window != nil {
		frames = s.Op("Mul", frames, s.Unsqueeze(window, 1))
	}
	return s.replace(s.onAxis(2).With(graph.IntAttr("onesided", s.int("onesided"))).Op("DFT", frames))
}
