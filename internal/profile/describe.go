package profile

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// A Description says in words what a target takes.
type Description struct {
	Every   OpDescription // what holds for all operators; its Op is empty
	Ops     []OpDescription
	Fusions []OpDescription // Op describes the pattern
}

// An OpDescription says in words when an operator is taken.
type OpDescription struct {
	Op         string
	Conditions []string // to be taken
	ToLoad     []string // without which the provider takes it and the load fails
	Hazards    []Reason
}

// Describe says what the target takes, operator by operator in order of name.
func (t *Target) Describe() (Description, error) {
	var d Description
	if t.profile.Every != nil {
		d.Every = t.describe("", t.profile.Every)
	}
	for _, name := range slices.Sorted(maps.Keys(t.profile.ops)) {
		op, err := t.Entry(name)
		if err != nil {
			return d, fmt.Errorf("the profile's entry for %s: %w", name, err)
		}
		if op != nil && t.possible(&op.Rule) {
			d.Ops = append(d.Ops, t.describe(name, op))
		}
	}
	for i := range t.profile.Fusions {
		if f := &t.profile.Fusions[i]; t.possible(&f.Rule) && code().fusions[f.Name].Match != nil {
			d.Fusions = append(d.Fusions, t.describe(code().fusions[f.Name].Doc, &f.Op))
		}
	}
	return d, nil
}

func (t *Target) describe(name string, op *Op) OpDescription {
	d := OpDescription{Op: name, Conditions: t.conditions(&op.Rule), ToLoad: append(t.conditions(op.NHWC), t.conditions(op.Compiles)...)}
	for i := range op.Boundary {
		if t.possible(&op.Boundary[i].If) {
			d.ToLoad = append(d.ToLoad, "never where "+op.Boundary[i].Message)
		}
	}
	for i := range op.Hazards {
		if h := &op.Hazards[i]; t.possible(&h.If) {
			d.Hazards = append(d.Hazards, *h.reason())
		}
	}
	return d
}

// possible reports whether any node can meet a rule on this target.
func (t *Target) possible(r *Rule) bool {
	usable := func(a Rule) bool { return (a.If == nil || t.possible(a.If)) && t.possible(&a) }
	return r.If != nil || t.outside(r.Scope) == "" && (len(r.Any) == 0 || slices.ContainsFunc(r.Any, usable))
}

func (t *Target) phrase(r *Rule) string { return strings.Join(t.conditions(r), ", ") }

// conditions leaves out what the target itself settles.
func (t *Target) conditions(r *Rule) []string {
	if r == nil || r.If != nil && !t.possible(r.If) {
		return nil
	}
	list := append(r.operandConditions(), r.nodeConditions()...)
	if unmet := t.outside(r.Scope); unmet != "" {
		list = []string{"needs " + unmet}
	}
	for i := range r.Refuse {
		if t.possible(&r.Refuse[i].If) {
			list = append(list, t.exception(&r.Refuse[i]))
		}
	}
	if r.Not != nil && t.possible(r.Not) {
		list = append(list, "not ("+t.phrase(r.Not)+")")
	}
	for i := range r.All {
		list = append(list, t.conditions(&r.All[i])...)
	}
	var alternatives []string
	for i := range r.Any {
		if a := &r.Any[i]; t.possible(a) && (a.If == nil || t.possible(a.If)) {
			alternatives = append(alternatives, t.phrase(a))
		}
	}
	if len(alternatives) > 0 && !slices.Contains(alternatives, "") {
		list = append(list, strings.Join(alternatives, "; or "))
	}
	if when := t.phrase(r.If); when != "" && len(list) > 0 {
		return []string{"if " + when + ": " + strings.Join(list, ", ")}
	}
	return list
}

// exception says when a finding keeps an operator from being taken.
func (t *Target) exception(f *Finding) string {
	switch {
	case f.Code != reason.Unknown:
		return "not when " + f.Message
	case f.If.Not != nil:
		return "unknown without " + t.phrase(f.If.Not)
	}
	return "unknown with " + t.phrase(&f.If)
}

func (r *Rule) operandConditions() []string {
	var list []string
	if r.Ops != nil {
		list = append(list, oneOf(r.Ops))
	}
	if r.Opsets != 0 {
		list = append(list, "version "+r.Opsets.String())
	}
	if r.Quantized != nil {
		list = append(list, negated(r.Quantized, "quantized"))
	}
	if r.Tensors != nil {
		list = append(list, "tensors "+r.Tensors.String())
	}
	for _, s := range sides(r, &unit.Unit{}) {
		if s.count != 0 {
			list = append(list, fmt.Sprintf("%s %ss", s.count, s.name))
		}
		for _, t := range s.tensors {
			name := s.name + " " + t.positions.String()
			if t.positions == ^Range(0) {
				name = s.name + "s"
			}
			list = append(list, name+" "+t.String())
		}
	}
	return list
}

func (r *Rule) nodeConditions() []string {
	var list, signatures []string
	for _, name := range slices.Sorted(maps.Keys(r.Types)) {
		list = append(list, name+" is "+oneOf(r.Types[name].names()))
	}
	for _, s := range r.Signatures {
		signatures = append(signatures, "("+s.String()+")")
	}
	if signatures != nil {
		list = append(list, "types "+oneOf(signatures))
	}
	for _, name := range r.planned.attributes {
		list = append(list, name+" is "+r.Attributes[name].String())
	}
	for _, name := range r.Predicates {
		if p, ok := code().predicates[name]; ok {
			name = p.Doc
		}
		list = append(list, name)
	}
	return list
}

func (t Tensor) String() string {
	var words []string
	add := func(given bool, word string) {
		if given {
			words = append(words, word)
		}
	}
	add(t.Absent != nil, negated(t.Absent, "omitted"))
	add(t.Static, "of fixed shape")
	add(t.Nonempty, "not empty")
	add(!t.Types.IsZero(), "of "+oneOf(t.Types.names()))
	add(t.Rank == ^Range(0), "of known rank")
	add(t.Rank != 0 && t.Rank != ^Range(0), "of rank "+t.Rank.String())
	add(t.Constant != nil, negated(t.Constant, "constant"))
	add(t.Foldable, "computed from constants and shapes")
	add(t.Symmetric != nil, negated(t.Symmetric, "symmetric"))
	add(t.Edge != nil, negated(t.Edge, "at the graph's edge"))
	if t.Values != nil {
		add(true, "with elements "+t.Values.String())
	}
	return strings.Join(words, " and ")
}

func negated(condition *bool, word string) string {
	if is(condition, false) {
		return "not " + word
	}
	return word
}

// ranks says which ranks are taken.
func ranks(r Range) string {
	if r&(r+1) == 0 {
		return fmt.Sprintf("at most %d", bits.Len64(uint64(r))-1)
	}
	return "it must be " + r.String()
}
