package profile

import (
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/op/schema"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/profile/unit"
)

// check returns why a unit breaks a rule, which may be nil, or else nil.
func (j *judge) check(r *Rule, u *unit.Unit) *Reason {
	if r == nil {
		return nil
	}
	if applies, doubt := j.holds(r.If, u); !applies {
		return doubt
	}
	for _, step := range r.planned.steps {
		if why := step(j, r, u); why != nil {
			if why.Remedy == "" && !j.unheard(why.Code) {
				why.Remedy = r.Remedy
			}
			return why
		}
	}
	return nil
}

// holds reports whether a condition is met. If that cannot be told, it is not, and doubt says why.
func (j *judge) holds(r *Rule, u *unit.Unit) (met bool, doubt *Reason) {
	if r == nil {
		return true, nil
	}
	was := j.quiet
	j.quiet = true
	why := j.check(r, u)
	j.quiet = was
	if why != nil && why.Code == reason.Unknown {
		return false, why
	}
	return why == nil, nil
}

// find returns the finding as a reason if its condition holds.
func (j *judge) find(f *Finding, u *unit.Unit) *Reason {
	if met, _ := j.holds(&f.If, u); !met {
		return nil
	}
	return f.reason()
}

func (f *Finding) reason() *Reason {
	return &Reason{Code: f.Code, Message: f.Message, Remedy: f.Remedy, ByDesign: f.ByDesign, Mild: f.isMild()}
}

// unheard reports whether a refusal only makes a condition false, and so needs no words.
func (j *judge) unheard(code string) bool { return j.quiet && code != reason.Unknown }

// unmet is any such refusal. It is shared, and never changes.
var unmet = &Reason{Code: reason.Context}

func (j *judge) machine(r *Rule, _ *unit.Unit) *Reason {
	switch {
	case j.target.within(&r.Scope):
		return nil
	case j.quiet:
		return unmet
	}
	return reason.New(reason.Target, nil, "needs %s", j.target.outside(r.Scope)).WithRemedy(j.target.flagsFor(r.Scope))
}

func (j *judge) version(u *unit.Unit) int {
	return j.target.runtime.Version(u.Node.Op(), ops.Version(u.Node))
}

func (j *judge) scope(r *Rule, u *unit.Unit) *Reason {
	if r.Ops != nil && !slices.Contains(r.Ops, OpName(u.Node)) {
		if j.quiet {
			return unmet
		}
		return reason.New(reason.Context, nil, "is not %s", oneOf(r.Ops))
	}
	if r.Opsets != 0 && !r.Opsets.Has(j.version(u)) {
		if j.quiet {
			return unmet
		}
		return wrongOpset(u.Node, r.Opsets)
	}
	switch {
	case r.Quantized == nil || *r.Quantized == u.Quantized():
		return nil
	case j.quiet:
		return unmet
	case *r.Quantized:
		return reason.New(reason.Quantization, nil, "is taken only between DequantizeLinear and QuantizeLinear")
	}
	return reason.New(reason.Quantization, nil, "is not taken in quantized form")
}

// wrongOpset names the nearest opset that would work, an older one if there is one.
func wrongOpset(n *graph.Node, taken Range) *Reason {
	why := reason.New(reason.Opset, nil, "version %d of %s is not taken, only %s", ops.Version(n), n.Op(), taken)
	versions := schema.Versions(n.Domain(), n.Op())
	for i, op := range versions {
		switch {
		case !taken.Has(op.Since) || op.Deprecated:
		case op.Since < ops.Version(n):
			why.Remedy = fmt.Sprintf("convert the model to opset %d", versions[i+1].Since-1)
		case why.Remedy == "":
			why.Remedy = fmt.Sprintf("convert the model to opset %d", op.Since)
		}
	}
	return why
}

func (j *judge) counts(r *Rule, u *unit.Unit) *Reason {
	for _, s := range sides(r, u) {
		if s.count == 0 {
			continue
		}
		given := 0
		for _, o := range s.operands {
			if o.Value != nil {
				given++
			}
		}
		if !s.count.Has(given) {
			if j.quiet {
				return unmet
			}
			return reason.New(reason.Arity, nil, "has %d %ss; the provider takes %s", given, s.name, s.count)
		}
	}
	return nil
}

func (j *judge) predicates(r *Rule, u *unit.Unit) *Reason {
	for _, name := range r.Predicates {
		p, ok := code().predicates[name]
		if !ok {
			return reason.New(reason.Unknown, nil, "the profile names the condition %q, which this onnxtool does not have", name)
		}
		if why := j.ask(p, u); why != nil {
			return why
		}
	}
	return nil
}

func (j *judge) nested(r *Rule, u *unit.Unit) *Reason {
	for i := range r.Refuse {
		met, doubt := j.holds(&r.Refuse[i].If, u)
		if met {
			return r.Refuse[i].reason()
		}
		if doubt != nil {
			return doubt
		}
	}
	if r.Not != nil {
		met, doubt := j.holds(r.Not, u)
		if met && j.quiet {
			return unmet
		}
		if met {
			return reason.New(reason.Context, nil, "is not taken with %s", j.target.phrase(r.Not))
		}
		if doubt != nil {
			return doubt
		}
	}
	for i := range r.All {
		if why := j.check(&r.All[i], u); why != nil {
			return why
		}
	}
	return nil
}

// alternatives reports the refusal of the alternative that comes nearest to taking the unit.
func (j *judge) alternatives(r *Rule, u *unit.Unit) *Reason {
	var nearest *Reason
	var opsets Range
	version := j.version(u)
	for i := range r.Any {
		alternative := &r.Any[i]
		if applies, _ := j.holds(alternative.If, u); !applies {
			continue
		}
		if !alternative.Opsets.Has(version) {
			if j.target.within(&alternative.Scope) {
				opsets |= alternative.Opsets
			}
			continue
		}
		why := j.check(alternative, u)
		if why == nil {
			return nil
		}
		if nearest == nil || progress(why) > progress(nearest) {
			nearest = why
		}
	}
	switch {
	case j.quiet && (nearest == nil || nearest.Code != reason.Unknown):
		return unmet
	case opsets != 0 && (nearest == nil || nearest.Code == reason.Target):
		return wrongOpset(u.Node, opsets)
	case nearest == nil:
		return reason.New(reason.Target, nil, "no form of %s is taken by this target", u.Node.Op())
	case nearest.Code == reason.Type && nearest.Remedy == "":
		nearest.Remedy = j.otherKernel(r.Any, u)
	}
	return nearest
}

// progress tells how much of an alternative a unit has met before it is refused.
func progress(why *Reason) int {
	switch why.Code {
	case reason.Target:
		return 0
	case reason.Quantization:
		return 1
	case reason.Type:
		return 2
	case reason.Unknown:
		return 4
	}
	return 3
}
