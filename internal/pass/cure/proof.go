package cure

import (
	"errors"
	"slices"
)

// A proof returns nil if the graph shows that a rewrite keeps the node's results for every input.
type proof func(s site) error

// provided makes two cures of an operator's: this one, for the nodes at which the proof holds,
// and an approximate one for the others, whose bound says what the proof would have ruled out.
func (c *Cure) provided(holds proof, bound string) []*Cure {
	apply := c.rewrite
	proved := func(s site) error {
		if err := holds(s); err != nil {
			return err
		}
		return apply(s)
	}
	return c.rewriting(proved).orElse(apply, bound)
}

// orElse returns the cure, and its approximate twin with another rewrite.
func (c *Cure) orElse(apply rewrite, bound string) []*Cure {
	twin := *c
	twin.Name, twin.Relaxes = c.Name+"-unproved", c.Name
	return []*Cure{c, twin.rewriting(apply).within(bound)}
}

// unless returns the reason why a proof fails, or nil if it holds.
func unless(holds bool, reason string) error {
	if holds {
		return nil
	}
	return errors.New(reason)
}

// finite is the proof for a rewrite that multiplies these inputs by zeros.
func finite(inputs ...int) proof {
	return func(s site) error {
		r := newRanges(s.Editor)
		doubtful := func(i int) bool { return s.In(i) != nil && !r.of(s.In(i)).finite() }
		return unless(!slices.ContainsFunc(inputs, doubtful), "its input is not known to be finite")
	}
}

// spreadsInfinity is the bound of a rewrite that finite has not proved.
const spreadsInfinity = "the same for finite inputs; an infinity or NaN makes more of the results NaN"
