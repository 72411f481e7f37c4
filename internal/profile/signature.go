package profile

import (
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

func (j *judge) typeVariables(r *Rule, u *unit.Unit) *Reason {
	op := schema.Of(u.Node)
	if op == nil {
		return nil
	}
	for k, s := range sides(r, u) {
		for i, o := range s.operands {
			param := op.Input(i)
			if k > 0 {
				param = op.Output(i)
			}
			if o.Value == nil || param == nil {
				continue
			}
			allowed, ok := r.Types[param.TypeVar]
			if !ok {
				allowed = r.Types[param.Name]
			}
			if why := (&place{o, s.name, i, j.quiet}).typeIn(allowed); why != nil {
				return why
			}
		}
	}
	return nil
}

func allIn(types []Types, operands []unit.Operand) bool {
	for i, o := range operands[:min(len(operands), len(types))] {
		if o.Value == nil || types[i].IsZero() {
			continue
		}
		if have := TypeOf(o); have.IsZero() || !types[i].Has(have) {
			return false
		}
	}
	return true
}

// signatures narrows the signatures down operand by operand, and blames the operand that leaves none.
func (j *judge) signatures(r *Rule, u *unit.Unit) *Reason {
	if slices.ContainsFunc(r.Signatures, func(s Signature) bool { return allIn(s.Inputs, u.Inputs) && allIn(s.Outputs, u.Outputs) }) {
		return nil
	}
	left := append(make([]Signature, 0, 16), r.Signatures...)
	for k, s := range sides(r, u) {
		for i, o := range s.operands {
			if o.Value == nil {
				continue
			}
			have := TypeOf(o)
			var offered Types
			left = slices.DeleteFunc(left, func(signature Signature) bool {
				types := [2][]Types{signature.Inputs, signature.Outputs}[k]
				if i >= len(types) || types[i].IsZero() {
					return false
				}
				offered = offered.Union(types[i])
				return have.IsZero() || !types[i].Has(have)
			})
			if len(left) == 0 {
				return (&place{o, s.name, i, j.quiet}).typeIn(offered)
			}
		}
	}
	return nil
}
