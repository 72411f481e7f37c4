package cure

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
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
		operator("bias-for-each-column", "repeat a product's bias along its columns", "Gemm Add", biasForEachColumn, reason.Shape),
		operator("gemm-as-matmul", "write a Gemm as MatMul and Add", "Gemm", gemmAsMatMul,
			lacking(reason.Attribute, reason.Arity, reason.Shape, reason.Rank, reason.ConstantInput)...),
		operator("einsum-as-matmul", "write an Einsum as Transpose and MatMul", "Einsum", lowered(opset.Einsum), lacking(reason.Attribute, reason.Arity)...),
		operator("stft-as-dft", "write an STFT as a DFT of gathered frames", "STFT", stftAsDFT, lacking()...),
	}, dft, stft)
}

// addend gives a Gemm's beta * C, or nil. Where the product has no terms, ONNX Runtime gives C itself.
func (s site) addend() (*graph.Value, error) {
	if s.In(2) == nil || s.Float("beta") == 0 {
		return nil, nil
	}
	_, fixedInA := s.Size(s.In(0), 1-int(min(s.Int("transA"), 1)))
	if _, fixedInB := s.Size(s.In(1), int(min(s.Int("transB"), 1))); !fixedInA && !fixedInB && s.Float("beta") != 1 {
		return nil, ErrNotFixed
	}
	return s.By("Mul", s.In(2), s.Float("beta")), nil
}

// scalesWeights reports whether a Gemm's alpha can go into its second factor without an overflow, or a loss of small ones.
func (s site) scalesWeights() bool {
	alpha := math.Abs(s.Float("alpha"))
	largest := ops.Largest(s.Elem())
	return alpha == 1 || s.Elem().Bits() >= 32 && alpha > 0x1p-24 && s.boundsOf(s.In(1)).within(largest/alpha)
}

func scaleGemmOperands(s site) error {
	if s.Float("alpha") == 1 && s.Float("beta") == 1 || !s.Elem().IsFloat() {
		return nil
	}
	if !s.scalesWeights() {
		return errors.New("its alpha might take a factor out of range")
	}
	addend, err := s.addend()
	if err != nil {
		return err
	}
	return s.Replace(s.Except("alpha", "beta").Op("Gemm", s.In(0), s.By("Mul", s.In(1), s.Float("alpha")), addend))
}

// biasPosition is that of a Gemm's bias, also in the Add that the runtime fuses into one. For any other Add, it is beyond the inputs.
func (s site) biasPosition() int {
	if !s.Node.Is("Add") {
		return 2
	}
	return 1 - slices.IndexFunc(s.Node.Inputs(), func(v *graph.Value) bool { return v.Producer().Is("MatMul") && s.Editor.Rank(v) >= 2 })
}

func biasForEachColumn(s site) error {
	at, result := s.biasPosition(), s.Node.Output(0)
	dims, fixed := s.Sizes(s.In(at), 0)
	if s.In(at) == nil || !fixed || len(dims) > 0 && dims[len(dims)-1] != 1 {
		return nil
	}
	if columns, fixed := s.Size(result, s.Editor.Rank(result)-1); fixed && columns > 1 {
		s.Editor.SetInput(s.Node, at, s.Op("Expand", s.In(at), s.Ints(columns)))
	}
	return nil
}

func biasAsVector(s site) error {
	at := s.biasPosition()
	if dims, fixed := s.Sizes(s.In(at), 0); fixed && len(dims) == 2 && dims[0] == 1 {
		s.Editor.SetInput(s.Node, at, s.Reshape(s.In(at), dims[1]))
	}
	return nil
}

func gemmAsMatMul(s site) error {
	if !s.Elem().IsFloat() && (s.Float("alpha") != 1 || s.Float("beta") != 1) {
		return errors.New("it scales integers")
	}
	factors, alpha := []*graph.Value{s.In(0), s.In(1)}, s.Float("alpha")
	if s.scalesWeights() {
		factors[1], alpha = s.By("Mul", factors[1], alpha), 1
	}
	for i, name := range []string{"transA", "transB"} {
		if s.Int(name) != 0 {
			factors[i] = s.Transpose(factors[i], 1, 0)
		}
	}
	addend, err := s.addend()
	if err != nil {
		return err
	}
	return s.Replace(s.Chain("Add", s.scaledProduct(factors[0], factors[1], alpha), addend))
}

// scaledProduct gives alpha * a * b. In 16 bits it shrinks a factor first, as the bare product may overflow.
func (s site) scaledProduct(a, b *graph.Value, alpha float64) *graph.Value {
	if s.Editor.Elem(a) == tensorvalue.Float16 && math.Abs(alpha) < 1 {
		return s.Op("MatMul", s.By("Mul", a, alpha), b)
	}
	return s.By("Mul", s.Op("MatMul", a, b), alpha)
}

func dftAsMatMul(s site) error {
	const axisAsInput = 20
	if s.Opset() >= axisAsInput {
		axis, known := []int64{-2}, true
		if s.In(2) != nil {
			axis, known = s.Editor.Facts.Ints(s.In(2))
		}
		if !known || len(axis) != 1 {
			return ops.ErrNotConstant
		}
		s.Editor.SetAttr(s.Node, graph.IntAttr("axis", axis[0]))
	}
	return opset.DFT(s.Site)
}

func stftAsDFT(s site) error {
	cut := opset.FramesOf(s.Site)
	window, step, length := cut.Window, cut.Step, cut.Length
	count, fixed := s.Size(s.Node.Output(0), 1)
	switch {
	case !fixed || s.Rank() < 2 || !cut.Fixed:
		return ErrNotFixed
	case count > maxTable/length:
		return errTooLarge
	}
	places := s.Table(tensorvalue.Int64, []int64{count, length}, func(i int64) float64 { return float64(i/length*step + i%length) })
	frames := s.OnAxis(1).Op("Gather", s.In(0), places)
	if s.Rank() == 2 { // a real signal, as PyTorch writes it
		frames = s.Unsqueeze(frames, 3)
	}
	if window != nil {
		frames = s.Op("Mul", frames, s.Unsqueeze(window, 1))
	}
	return s.Replace(s.OnAxis(2).With(graph.IntAttr("onesided", s.Int("onesided"))).Op("DFT", frames))
}
