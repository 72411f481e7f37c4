package cure

import (
	"errors"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

func productCures() []*Cure {
	return []*Cure{
		operator("scale-gemm-operands", "move a Gemm's alpha and beta into its operands", "Gemm", scaleGemmOperands, reason.Attribute),
		operator("bias-as-vector", "give a product its bias as a vector of its own", "Gemm Add", biasAsVector, reason.Context),
		operator("gemm-as-matmul", "write a Gemm as MatMul and Add", "Gemm", gemmAsMatMul,
			lacking(reason.Attribute, reason.Arity, reason.Shape, reason.Rank, reason.ConstantInput)...),
		operator("einsum-as-matmul", "write an Einsum as Transpose and MatMul", "Einsum", lowered(opset.Einsum), lacking(reason.Attribute, reason.Arity)...),
		operator("dft-as-matmul", "write a DFT as a product with the Fourier basis", "DFT", dftAsMatMul, lacking()...),
		operator("stft-as-conv", "write an STFT as a Conv with the Fourier basis", "STFT", lowered(opset.STFT), lacking()...),
	}
}

// addend gives a Gemm's beta * C, or nil.
func (s site) addend() *graph.Value {
	if s.in(2) == nil || s.float("beta") == 0 {
		return nil
	}
	return s.by("Mul", s.in(2), s.float("beta"))
}

func scaleGemmOperands(s site) error {
	if s.float("alpha") == 1 && s.float("beta") == 1 || !s.elem().IsFloat() {
		return nil
	}
	return s.replace(s.except("alpha", "beta").Op("Gemm", s.in(0), s.by("Mul", s.in(1), s.float("alpha")), s.addend()))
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
	factors := []*graph.Value{s.in(0), s.by("Mul", s.in(1), s.float("alpha"))}
	for i, name := range []string{"transA", "transB"} {
		if s.int(name) != 0 {
			factors[i] = s.Transpose(factors[i], 1, 0)
		}
	}
	return s.replace(s.chain("Add", s.Op("MatMul", factors...), s.addend()))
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
