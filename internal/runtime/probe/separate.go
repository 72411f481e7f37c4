package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A separator looks for conditions that all good units meet and some bad ones break.
type separator struct {
	good, bad []*unit.Unit // a bad unit goes once a condition explains it
	rule      profile.Rule
}

// separate returns a rule that takes every good unit. It has only conditions that explain a bad one,
// so that it is no narrower than the evidence. The most general are tried first.
func separate(good, bad []*unit.Unit) profile.Rule {
	s := separator{good: good, bad: slices.Clone(bad), rule: profile.Rule{
		Inputs: map[profile.Range]profile.Tensor{}, Attributes: map[string]profile.Values{},
	}}
	if s.explains(isStatic) {
		s.rule.Tensors = &profile.Tensor{Static: true}
	}
	s.signatures()
	s.rule.Opsets = s.numbers(func(u *unit.Unit) int { return ops.Version(u.Node) })
	s.constants()
	s.ranks()
	s.rule.InputCount = s.numbers(func(u *unit.Unit) int { return count(u.Inputs) })
	s.rule.OutputCount = s.numbers(func(u *unit.Unit) int { return count(u.Outputs) })
	s.attributes()
	return s.rule
}

// explains reports whether all good units meet a condition and a bad one does not, and drops those.
func (s *separator) explains(meets func(*unit.Unit) bool) bool {
	breaks := func(u *unit.Unit) bool { return !meets(u) }
	if slices.ContainsFunc(s.good, breaks) || !slices.ContainsFunc(s.bad, breaks) {
		return false
	}
	s.bad = slices.DeleteFunc(s.bad, breaks)
	return true
}

func isStatic(u *unit.Unit) bool {
	return !slices.ContainsFunc(slices.Concat(u.Inputs, u.Outputs), func(o unit.Operand) bool { return o.Value != nil && !o.IsStatic() })
}

func count(operands []unit.Operand) int {
	return len(slices.DeleteFunc(slices.Clone(operands), func(o unit.Operand) bool { return o.Value == nil }))
}

// numbers returns the range of a feature without the values that only bad units have, or 0 if there are none.
// Where those are all greater than the good ones, so is all that was not tried.
func (s *separator) numbers(of func(*unit.Unit) int) profile.Range {
	var good, bad profile.Range
	for _, u := range s.good {
		good |= profile.RangeOf(of(u))
	}
	for _, u := range s.bad {
		bad |= profile.RangeOf(of(u)) &^ good
	}
	if !s.explains(func(u *unit.Unit) bool { return good.Has(of(u)) }) {
		return 0
	}
	allowed := ^bad
	for n := 1; n < 64; n++ {
		if limit := profile.RangeOf(n); limit > good && bad.Has(n) {
			return allowed & (limit - 1)
		}
	}
	return allowed
}

func signatureOf(u *unit.Unit) profile.Signature {
	types := func(operands []unit.Operand) (list []profile.Types) {
		for _, o := range operands {
			if list = append(list, profile.Types{}); o.Value != nil {
				list[len(list)-1] = profile.TypeOf(o)
			}
		}
		return list
	}
	return profile.Signature{Inputs: types(u.Inputs), Outputs: types(u.Outputs)}
}

// covers reports whether a signature takes the types of another, in which a zero stands for an omitted operand.
func covers(a, b profile.Signature) bool {
	within := func(a, b []profile.Types) bool {
		for i := range min(len(a), len(b)) {
			if !a[i].Has(b[i]) {
				return false
			}
		}
		return true
	}
	return within(a.Inputs, b.Inputs) && within(a.Outputs, b.Outputs)
}

func (s *separator) signatures() {
	var signatures []profile.Signature
	covered := func(u *unit.Unit) bool {
		own := signatureOf(u)
		return slices.ContainsFunc(signatures, func(other profile.Signature) bool { return covers(other, own) })
	}
	for _, u := range s.good {
		if !covered(u) {
			signatures = append(signatures, signatureOf(u))
		}
	}
	if s.explains(covered) {
		s.rule.Signatures = signatures
	}
}

func (s *separator) constants() {
	inputs := 0
	for _, u := range s.good {
		inputs = max(inputs, len(u.Inputs))
	}
	for i := range inputs {
		if s.explains(func(u *unit.Unit) bool { return u.Input(i).Value == nil || u.Input(i).Constant() }) {
			s.rule.Inputs[profile.RangeOf(i)] = profile.Tensor{Constant: new(true)}
		}
	}
}

// ranks limits the rank of the first input: for all types, and then for each type that has less.
func (s *separator) ranks() {
	first := profile.RangeOf(0)
	rank := func(u *unit.Unit) int {
		if u.Input(0).Value == nil {
			return 0
		}
		return u.Input(0).Rank()
	}
	if allowed := s.numbers(rank); allowed != 0 {
		s.rule.All = append(s.rule.All, profile.Rule{Inputs: map[profile.Range]profile.Tensor{first: {Rank: allowed}}})
	}
	typeOf := func(u *unit.Unit) profile.Types { return append(signatureOf(u).Inputs, profile.Types{})[0] }
	var tried []profile.Types
	for _, example := range slices.Clone(s.bad) {
		t := typeOf(example)
		other := func(u *unit.Unit) bool { return typeOf(u) != t }
		own := separator{good: slices.DeleteFunc(slices.Clone(s.good), other), bad: slices.DeleteFunc(slices.Clone(s.bad), other)}
		if slices.Contains(tried, t) || t.IsZero() || len(own.good) == 0 {
			continue
		}
		tried = append(tried, t)
		if allowed := own.numbers(rank); allowed != 0 {
			s.bad = slices.DeleteFunc(s.bad, func(u *unit.Unit) bool { return !other(u) && !allowed.Has(rank(u)) })
			s.rule.All = append(s.rule.All, profile.Rule{
				If:     &profile.Rule{Inputs: map[profile.Range]profile.Tensor{first: {Types: t}}},
				Inputs: map[profile.Range]profile.Tensor{first: {Rank: allowed}},
			})
		}
	}
}

func (s *separator) attributes() {
	var names []string
	for _, u := range s.bad {
		for _, a := range u.Node.Attrs() {
			names = append(names, a.Name())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		allowed := []any{}
		for _, u := range s.good {
			allowed = append(allowed, profile.AttributeValues(u.Node, name)...)
		}
		slices.SortFunc(allowed, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		allowed = slices.Compact(allowed)
		if s.explains(func(u *unit.Unit) bool {
			return !slices.ContainsFunc(profile.AttributeValues(u.Node, name), func(v any) bool { return !slices.Contains(allowed, v) })
		}) {
			s.rule.Attributes[name] = profile.Values{List: allowed}
		}
	}
}
