package profile

import (
	"maps"
	"slices"
	"strings"
)

// Amendments change parts of what a profile inherits, where its other fields replace them whole.
type Amendments struct {
	// Adds holds further conditions and findings. It is keyed as Ops is, by "every", or by the name of a fusion, which may be a further one.
	Adds    map[string]*Op `json:"adds,omitempty"`
	Without Without        `json:"without,omitzero"`
}

// Without names what a provider lacks of the profile that it extends.
type Without struct {
	Fusions []string `json:"fusions,omitempty"`
	Options []string `json:"options,omitempty"`
	// Units lists the operators that form no quantized unit.
	Units []string `json:"units,omitempty"`
}

const everyOp = "every"

func (a *Amendments) amends() bool {
	return len(a.Adds)+len(a.Without.Fusions)+len(a.Without.Options)+len(a.Without.Units) > 0
}

// amend applies the amendments of a profile that has just inherited from base, and declares the options own.
func (p *profile) amend(base *profile, own map[string]Option) {
	if p.amends() {
		p.Fusions = slices.DeleteFunc(slices.Clone(p.Fusions), func(f Fusion) bool { return slices.Contains(p.Without.Fusions, f.Name) })
	}
	for _, names := range sortedKeys(p.Adds) {
		for name := range strings.SplitSeq(names, "|") {
			added := p.Adds[names]
			if i := p.fusionIndex(name); i >= 0 {
				p.Fusions[i].Op = *p.Fusions[i].with(added)
			} else if name == everyOp {
				p.Every = p.Every.with(added)
			} else if e := p.ops[name]; e != nil {
				p.ops[name] = &entry{base: e, op: added}
			} else if code().fusions[name].Match != nil {
				p.Fusions = append(p.Fusions, Fusion{name, *new(Op).with(added)})
			}
		}
	}
	// An option stays declared, with its default, as inherited rules may ask about it.
	lacking := slices.DeleteFunc(slices.Clone(base.Without.Options), func(name string) bool { _, again := own[name]; return again })
	p.Without.Options = slices.Concat(lacking, p.Without.Options)
	p.Without.Units = slices.Concat(base.Without.Units, p.Without.Units)
}

func (p *profile) fusionIndex(name string) int {
	return slices.IndexFunc(p.Fusions, func(f Fusion) bool { return f.Name == name })
}

// with returns an entry that demands all that both do. Either may be nil; both are planned, and neither changes.
func (op *Op) with(added *Op) *Op {
	if op == nil {
		op = &Op{}
	}
	if added == nil {
		return op
	}
	both := *op
	both.Rule = *op.and(&added.Rule)
	both.NHWC, both.Compiles, both.Anchor = op.NHWC.and(added.NHWC), op.Compiles.and(added.Compiles), op.Anchor.and(added.Anchor)
	both.Boundary, both.Hazards = slices.Concat(op.Boundary, added.Boundary), slices.Concat(op.Hazards, added.Hazards)
	both.Host = Host{Inputs: op.Host.Inputs | added.Host.Inputs, Outputs: op.Host.Outputs | added.Host.Outputs}
	return &both
}

func (r *Rule) and(other *Rule) *Rule {
	switch {
	case r == nil:
		return other
	case other == nil || len(other.planned.steps) == 0:
		return r
	}
	both := *r
	if r.If != nil {
		both = Rule{All: []Rule{*r}}
	}
	both.All = append(slices.Clip(both.All), *other)
	both.planned.steps = stepsOf(&both)
	return &both
}

func (c *checker) amendments(f *File) {
	if f.Extends == "" {
		if f.amends() {
			c.fail("extends", `missing; "adds" and "without" change a profile that is extended`)
		}
		return
	}
	for _, names := range sortedKeys(f.Adds) {
		for name := range strings.SplitSeq(names, "|") {
			if op, _ := c.whole.entry(name); op == nil && name != everyOp && c.whole.fusionIndex(name) < 0 {
				c.fail("adds."+names, "there is no entry or fusion %q to add to", name)
			}
		}
		if f.Adds[names] == nil {
			c.fail("adds."+names, `null adds nothing; it withdraws an operator in "ops"`)
		}
		c.op("adds."+names, f.Adds[names])
	}
	for _, name := range f.Without.Fusions {
		c.oneOf("without.fusions", "fusion", name, slices.Sorted(maps.Keys(code().fusions))...)
	}
	for _, name := range f.Without.Units {
		c.spelling("without.units", name)
	}
	for _, name := range f.Without.Options {
		c.oneOf("without.options", "option", name, sortedKeys(c.whole.Options)...)
	}
}
