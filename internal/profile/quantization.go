package profile

import (
	"cmp"
	"fmt"
	"slices"
)

// Quantization says how a model is to be quantized for a target.
type Quantization struct {
	// Precisions are those that the target has, its default first.
	Precisions []string `json:"precisions"`
	// Activations are the integer types that it computes in: one of 8 bits, and perhaps one of 16.
	Activations []string `json:"activations"`
	// Rewrites turn operators that it does not quantize, or not well, into ones that it does. They are made in this order.
	Rewrites []Rewrite `json:"rewrites,omitempty"`
	// Demands add up. An operator that none names stays in floats.
	Demands []Demand `json:"demands"`
}

// A Rewrite names a rule of fit, and the operators at which it is applied.
type Rewrite struct {
	If   Scope    `json:"if,omitzero"`
	Rule string   `json:"rule"`
	Ops  []string `json:"ops"`
}

// A Demand says how some operators are quantized.
type Demand struct {
	If  Scope    `json:"if,omitzero"`
	Ops []string `json:"ops"`
	// Rank limits the demand to these ranks of input 0.
	Rank Range `json:"rank,omitzero"`
	// Inputs says by position what differs from an activation.
	Inputs map[Range]Operand `json:"inputs,omitempty"`
	// SameGrid is set if the result has the scale and zero point of input 0.
	SameGrid bool `json:"same_grid,omitempty"`
	// FloatResult is set if the result is not quantized, unless its reader asks for that.
	FloatResult bool `json:"float_result,omitempty"`
	// Span, if given, holds the two numbers between which the result's grid lies, whatever is observed.
	Span []float64 `json:"span,omitempty"`
	// Open ends that grid one step below the second number.
	Open bool `json:"open,omitempty"`
	// FactorBits, if not 0, is how many significant bits the chip keeps of the factor from a product's sums to its result's steps.
	FactorBits int `json:"factor_bits,omitempty"`
}

// An Operand says how one input is quantized.
type Operand struct {
	Float bool `json:"float,omitempty"` // not at all
	// Bias asks for int32, at the product of the scales of inputs 0 and 1.
	Bias bool `json:"bias,omitempty"`
	// Symmetric makes it int16 with the zero point 0, if it has 16 bits. It may have 8 beside 16-bit activations too.
	Symmetric bool `json:"symmetric,omitempty"`
	MaxBits   int  `json:"max_bits,omitempty"`
	// Weights, if the input is constant, gives it symmetric scales "per-channel" or "per-tensor".
	Weights string `json:"weights,omitempty"`
	// Unsigned stores 8-bit weights around 128.
	Unsigned bool `json:"unsigned,omitempty"`
	// Int4 says how 4-bit weights are scaled: "per-channel", by "block", or by "lpbq". If it is empty, they get 8 bits.
	Int4 string `json:"int4,omitempty"`
}

// The ways to scale weights.
const (
	PerTensor  = "per-tensor"
	PerChannel = "per-channel"
	PerBlock   = "block"
	LPBQ       = "lpbq"
)

// Quantization returns nil if the profile does not say how to quantize.
func (t *Target) Quantization() *Quantization { return t.profile.Quantization }

// Rewrites returns those of the quantization that hold for the target.
func (t *Target) Rewrites() []Rewrite {
	return slices.DeleteFunc(slices.Clone(t.profile.Quantization.Rewrites), func(r Rewrite) bool { return !t.within(&r.If) })
}

// DemandOn sums up what the target demands of an operator with so many inputs, of which the first has a rank or -1.
// It is nil if the operator stays in floats.
func (t *Target) DemandOn(op string, inputs, rank int) (sum *Demand, operands []Operand) {
	for _, d := range t.profile.Quantization.Demands {
		if !slices.Contains(d.Ops, op) || !t.within(&d.If) || !d.Rank.Has(rank) {
			continue
		}
		if sum == nil {
			sum, operands = &Demand{}, make([]Operand, inputs)
		}
		sum.SameGrid, sum.FloatResult = sum.SameGrid || d.SameGrid, sum.FloatResult || d.FloatResult
		sum.FactorBits = cmp.Or(d.FactorBits, sum.FactorBits)
		if d.Span != nil {
			sum.Span, sum.Open = d.Span, d.Open
		}
		for i := range operands {
			for positions, o := range d.Inputs { // which do not overlap
				if positions.Has(i) {
					operands[i] = o.over(operands[i])
				}
			}
		}
	}
	return sum, operands
}

func (o Operand) over(earlier Operand) Operand {
	return Operand{
		Float: o.Float || earlier.Float, Bias: o.Bias || earlier.Bias, Symmetric: o.Symmetric || earlier.Symmetric, Unsigned: o.Unsigned || earlier.Unsigned,
		MaxBits: cmp.Or(o.MaxBits, earlier.MaxBits), Weights: cmp.Or(o.Weights, earlier.Weights), Int4: cmp.Or(o.Int4, earlier.Int4),
	}
}

func (c *checker) quantization(q *Quantization) {
	if q == nil {
		return
	}
	if len(q.Precisions) == 0 {
		c.fail("quantization.precisions", `missing; give a list such as ["w8a8"]`)
	}
	for _, name := range q.Precisions {
		c.oneOf("quantization.precisions", "precision", name, "w8a8", "w8a16", "w4a16")
	}
	if len(q.Activations) == 0 || len(q.Activations) > 2 {
		c.fail("quantization.activations", `give a type of 8 bits and perhaps one of 16, such as ["uint8", "uint16"]`)
		return
	}
	for i, name := range q.Activations {
		c.oneOf("quantization.activations", "type", name, fmt.Sprint("uint", 8<<i), fmt.Sprint("int", 8<<i))
	}
	for i, r := range q.Rewrites {
		c.scope(fmt.Sprintf("quantization.rewrites[%d].if", i), r.If)
	}
	for i, d := range q.Demands {
		c.demand(fmt.Sprintf("quantization.demands[%d]", i), d)
	}
}

func (c *checker) demand(field string, d Demand) {
	c.scope(field+".if", d.If)
	for _, op := range d.Ops {
		c.spelling(field+".ops", op)
	}
	if d.Span != nil && (len(d.Span) != 2 || d.Span[0] > 0 || d.Span[1] <= 0) {
		c.fail(field+".span", "give two numbers with 0 between them, such as [0, 1]")
	}
	if d.FactorBits != 0 && (d.FactorBits < 8 || d.FactorBits > 24) {
		c.fail(field+".factor_bits", "give a number from 8 to 24")
	}
	var seen Range
	for positions, o := range d.Inputs {
		if seen&positions != 0 {
			c.fail(field+".inputs", "a position is named twice")
		}
		seen |= positions
		c.oneOf(field+".inputs", "scaling", cmp.Or(o.Weights, PerTensor), PerTensor, PerChannel)
		c.oneOf(field+".inputs", "scaling", cmp.Or(o.Int4, PerChannel), PerChannel, PerBlock, LPBQ)
		c.oneOf(field+".inputs", "width", fmt.Sprint(cmp.Or(o.MaxBits, 16)), "8", "16")
	}
}
