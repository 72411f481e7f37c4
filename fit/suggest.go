package fit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

// suggest goes on from the uncut result with each further kind, and then with all of them.
func (s *search) suggest(r *Result, uncut *state, end ending) {
	var more []Kind
	for _, kind := range []Kind{Freeze, Approximate, Interface} {
		if !slices.Contains(s.options.Allow, kind) && (kind != Freeze || cure.CanFreeze(uncut.editor.Model)) {
			more = append(more, kind)
		}
	}
	hopeless, furthest := s.hopeless, uncut
	try := func(kinds []Kind, rival ending) ending {
		s.allowed, s.hopeless = slices.Concat(s.options.Allow, kinds), maps.Clone(hopeless)
		furthest = s.pad(s.improve(uncut))
		r.dropFixed(furthest)
		r.noteCured(uncut, furthest, kinds)
		next := s.end(furthest, s.allowed)
		if !next.better(rival) {
			return rival
		}
		found := Suggestion{Allow: kinds, Rewrites: rewritesOf(next.steps[len(uncut.steps):]), After: next.spokenFor(s.advised(next.state)), Models: 1 + len(next.stages), Share: next.share}
		if next.rest != nil {
			found.TailNodes = next.rest.Graph().NumNodes()
		}
		r.Suggestions = append(r.Suggestions, found)
		return next
	}
	best := end
	idle := func(kind Kind) bool { return kind == Approximate && !s.couldApproximate }
	for _, kind := range more {
		if idle(kind) {
			continue
		}
		if reached := try([]Kind{kind}, end); reached.better(best) {
			best = reached
		}
	}
	if more = slices.DeleteFunc(more, idle); len(more) > 1 && (!best.score.perfect() || !isEnough(best.share)) {
		best = try(more, best)
	}
	r.Plan = s.plan(r, end, best, furthest)
}

// noteCured marks the remainders of the uncut model that are gone from a state which was reached with more kinds.
func (r *Result) noteCured(uncut, reached *state, kinds []Kind) {
	for i, left := range r.Remaining {
		_, had := uncut.find(keyOf(left.Cause))
		if _, remains := reached.find(keyOf(left.Cause)); had && !remains && left.curedBy == nil {
			r.Remaining[i].curedBy = kinds
		}
	}
}

// completeRemedies replaces the prediction's advice, which has been tried, by what is left to do.
func (r *Result) completeRemedies(dimsOpen bool) {
	lackedSizes := func(d Decline) bool { return d.lackedSizes }
	targetNeedsSizes := slices.ContainsFunc(r.Remaining, func(left Remainder) bool { return left.Code == reason.DynamicShape })
	for i, left := range r.Remaining {
		advice, remedy := left.Advice, left.Advice.ByHand
		advice.ByHand, advice.Dims = "", false
		switch origin := originName(left.Cause); {
		case left.curedBy != nil:
			remedy = "add --allow " + kindList(left.curedBy)
		case slices.Contains(r.Cappable, origin):
			remedy = "state the greatest length, with --allow interface --cap " + origin + "=N"
		case dimsOpen && advice.Rule != "" && (targetNeedsSizes || slices.ContainsFunc(left.Declined, lackedSizes)):
			remedy = "give the dims their sizes first, and then " + advice.String()
		case r.uncappable[origin] != nil:
			r.Remaining[i].Declined = append(left.Declined, Decline{Rule: cure.CapLength.Name, Reason: r.uncappable[origin].Error()})
		}
		r.Remaining[i].Remedy = cmp.Or(remedy, cure.ByHand(left.Code, r.After.Target.EP, left.Op))
	}
}

// originName names the value at which a cause starts, or is "".
func originName(c epcompat.Cause) string {
	if c.Origin == nil || c.Origin.Output(0) == nil {
		return ""
	}
	return c.Origin.Output(0).Name()
}

func kindList(kinds []Kind) string {
	words := make([]string, len(kinds))
	for i, kind := range kinds {
		words[i] = string(kind)
	}
	return strings.Join(words, ",")
}
