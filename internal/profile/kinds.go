package profile

import (
	"maps"
	"slices"
)

// A ChipKind is a chip that stands for all on which a model fares alike.
type ChipKind struct {
	Generation string
	Chip
}

// ChipKinds returns, generation by generation, the first of each set of chips that no rule tells apart.
func (t *Target) ChipKinds() (kinds []ChipKind) {
	ops := slices.Collect(maps.Keys(t.profile.ops))
	for _, soc := range t.profile.SoCs {
		kinds = append(kinds, t.distinct(soc.kinds(), ops)...)
	}
	return kinds
}

// BetterChips returns the chips that may take what this one refuses, oldest first. Those are of its generation or later,
// lack no more, and meet other rules at each of the refused operators. Of those that are alike for all of ops, only the first is listed.
func (t *Target) BetterChips(refused []string, ops func() []string) []ChipKind {
	var kinds []ChipKind
	for _, soc := range t.profile.SoCs {
		if kinds != nil || soc.Name == t.SoC {
			kinds = append(kinds, soc.kinds()...)
		}
	}
	kinds = slices.DeleteFunc(kinds, func(kind ChipKind) bool {
		other := t.on(kind)
		return slices.ContainsFunc(kind.Lacks, func(feature string) bool { return !slices.Contains(t.Chip.Lacks, feature) }) ||
			slices.ContainsFunc(refused, func(op string) bool { return other.behaviour(op) == t.behaviour(op) })
	})
	if len(kinds) == 0 {
		return nil
	}
	return t.distinct(kinds, ops())
}

func (soc SoC) kinds() (kinds []ChipKind) {
	if len(soc.Chips) == 0 {
		return []ChipKind{{Generation: soc.Name}}
	}
	for _, chip := range soc.Chips {
		kinds = append(kinds, ChipKind{soc.Name, chip})
	}
	return kinds
}

func (t *Target) distinct(kinds []ChipKind, ops []string) []ChipKind {
	seen := map[string]bool{}
	return slices.DeleteFunc(kinds, func(kind ChipKind) bool {
		behaviour := t.on(kind).behaviour(ops...)
		known := seen[behaviour]
		seen[behaviour] = true
		return known
	})
}

// on returns the target on another chip, fit only to be asked about scopes.
func (t *Target) on(kind ChipKind) *Target {
	other := *t
	other.SoC, other.Chip = kind.Generation, kind.Chip
	return &other
}

// behaviour is equal for two chips if they are within the same scopes of all rules that can apply to the operators.
func (t *Target) behaviour(ops ...string) string {
	m := scopeMarks{target: t}
	for i := range t.profile.Variants {
		m.scope(&t.profile.Variants[i].If)
	}
	m.entry(t.profile.Every)
	for i := range t.profile.Fusions {
		m.entry(&t.profile.Fusions[i].Op)
	}
	for _, name := range ops {
		op, _ := t.Entry(name) // a faulty one is so on every chip
		m.entry(op)
	}
	return string(m.marks)
}

// scopeMarks notes for each scope whether a target is within it, and passes over all that lies behind one that it misses.
type scopeMarks struct {
	target *Target
	marks  []byte
}

func (m *scopeMarks) scope(s *Scope) bool {
	within, mark := m.target.within(s), byte('-')
	if within {
		mark = '+'
	}
	m.marks = append(m.marks, mark)
	return within
}

func (m *scopeMarks) entry(op *Op) {
	if op == nil {
		return
	}
	for _, r := range [...]*Rule{&op.Rule, op.NHWC, op.Compiles, op.Anchor} {
		m.rule(r)
	}
	m.findings(op.Boundary)
}

// rule reports whether the rule may hold.
func (m *scopeMarks) rule(r *Rule) bool {
	if r == nil || !m.rule(r.If) {
		return true
	}
	if !m.scope(&r.Scope) {
		return false
	}
	m.rule(r.Not)
	m.findings(r.Refuse)
	for _, parts := range [...][]Rule{r.All, r.Any} {
		for i := range parts {
			m.rule(&parts[i])
		}
	}
	return true
}

func (m *scopeMarks) findings(findings []Finding) {
	for i := range findings {
		m.rule(&findings[i].If)
	}
}
