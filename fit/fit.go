// Package fit rewrites a model until a target takes it.
//
// It predicts the placement, takes the costliest cause of fallback, tries the
// rules that cure it, and keeps a step only if the prediction improves. It
// needs no runtime or device, unless it is to measure samples.
package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/infer"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/tensorvalue"
	"github.com/onnxtool/onnxtool/transform"
)

// A Kind says what a rewrite may change.
type Kind string

// The kinds. Exact rewrites are always allowed.
const (
	Exact       Kind = "exact"       // the same results, up to rounding
	Freeze      Kind = "freeze"      // initializers can no longer be overridden
	Approximate Kind = "approximate" // results move within a stated bound
	Interface   Kind = "interface"   // the inputs, outputs or number of models change
)

func kindOf(c *cure.Cure) Kind { return Kind(c.Kind.String()) }

// ErrOption marks options that make no sense, or do not fit the model.
var ErrOption = errors.New("bad option")

// Options adjust Run. With the zero value, results and interface stay as they are.
type Options struct {
	// Dims fixes named dims of the inputs, and Shapes whole inputs. Run guesses no sizes.
	Dims   map[string]int64
	Shapes map[string][]int64
	// Set makes inputs constants. A scalar fills its input, and a vector takes the input's shape. What
	// only a branch that no longer runs has read or written leaves the interface: see Result.DroppedInputs.
	Set   map[string]*tensorvalue.Value
	Allow []Kind
	// Caps gives the greatest length of values whose length depends on the data. It needs Interface.
	Caps map[string]int64
	// Skip names rules to leave out; see Rules.
	Skip []string
	// Measure, if not nil, returns the ranges of a model's values on real samples, as MeasureRanges of package live does.
	// Run calls it for m and for a few rewritten models, and rescales the values that do not fit the target's float16.
	Measure func(*graph.Model) (infer.Ranges, error)
	// Faster also rewrites what the target takes but is slow at, and keeps each step only if the time falls.
	// It is for QNN's NPU, which alone has a cost model.
	Faster bool
	// Estimate, if not nil, gives Faster the compiler's own time for a model, in place of the prediction,
	// as Runtime.Estimator of package live does. It is called once for each step that is tried.
	Estimate func(*graph.Model, epcompat.Target) (Timing, error)
	// Suggest asks for Result.Suggestions, which takes more time.
	Suggest bool
}

// A Rule describes one rewrite. Names are permanent.
type Rule struct {
	Name, Doc string
	Kind      Kind
	Bound     string   // how far an approximate rule may move the results
	Cures     []string // codes of causes and hazards
}

func describe(c *cure.Cure) Rule {
	return Rule{c.Name, c.Doc, kindOf(c), c.Bound, slices.Clone(c.Cures)}
}

// Rules lists the rewrites in the order in which they are tried.
func Rules() []Rule {
	var list []Rule
	for _, c := range cure.All() {
		list = append(list, describe(c))
	}
	return list
}

// Run fits a copy of m to the target. The result shares m's weights, so m must
// stay open until the result is saved. A model that cannot be made whole gives
// the best that was found, not an error. Sizes that m cannot run at give ErrOption with a
// *transform.InvalidError, and a result that is not valid gives the latter. If ctx ends first, the error is its own.
func Run(ctx context.Context, m *graph.Model, target epcompat.Target, o Options) (*Result, error) {
	if err := o.check(m); err != nil {
		return nil, err
	} else if len(o.Set) > 0 {
		return runSet(ctx, m, target, o)
	}
	before, err := epcompat.Analyze(m, target, epcompat.Options{})
	if err != nil {
		return nil, err
	}
	if err := checkFaster(before); o.Faster && err != nil {
		return nil, err
	}
	given, err := o.measure(m)
	if err != nil {
		return nil, err
	}
	s := newSearch(ctx, target, o)
	start, err := s.capped(m)
	if err != nil {
		return nil, err
	}
	uncut := s.pad(s.fit(start, o.Allow))
	var speedup *Speedup
	inParts := o.Faster && len(s.end(uncut, o.Allow).stages) > 1
	if o.Faster && !inParts {
		if uncut, speedup, err = s.quicken(uncut); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	if o.Measure != nil {
		scaled, err := s.rescale(uncut, given)
		if err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
		uncut, s.ranges = scaled.state, scaled.ranges
	}
	end := s.end(uncut, o.Allow)
	if inParts {
		if end, speedup, err = s.quickenChain(end); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	result := s.result(m, before, start, end)
	if err := result.staysValid(m); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	result.Sized, result.Unmasked, result.Speedup = before, unmaskedDims(m, o), speedup
	if len(o.Dims)+len(o.Shapes) > 0 || given != nil {
		if result.Sized, err = epcompat.Analyze(m, target, epcompat.Options{Dims: o.Dims, Shapes: o.Shapes, Ranges: given, SkipRemedies: true}); err != nil {
			return nil, err
		}
	}
	if len(o.Dims)+len(o.Shapes) > 0 && len(fixedcache.GrowingCaches(result.Model)) == 0 {
		result.PinnedCaches = fixedcache.GrowingCaches(m)
	}
	result.dropFixed(uncut)
	if o.Suggest {
		s.suggest(result, uncut, end)
	}
	result.completeRemedies(cure.HasOpenDims(end.editor.Facts, end.editor.Model))
	result.explainRanges()
	if err := s.stopped(); err != nil {
		return nil, err
	}
	return result, nil
}

func (r *Result) staysValid(original *graph.Model) error {
	for _, part := range r.Models() {
		if err := transform.StaysValid(part, original); err != nil {
			return fmt.Errorf("the result would not be valid: %w", err)
		}
	}
	return nil
}

func (o *Options) check(m *graph.Model) error {
	for _, kind := range o.Allow {
		if !slices.Contains([]Kind{Exact, Freeze, Approximate, Interface}, kind) {
			return fmt.Errorf("%w: %s", ErrOption, suggest.Unknown("kind", string(kind), []string{"freeze", "approximate", "interface"}))
		}
	}
	var names []string
	for _, c := range cure.All() {
		names = append(names, c.Name)
	}
	for _, name := range o.Skip {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%w: %s", ErrOption, suggest.Unknown("rule", name, names))
		}
	}
	if query.IsTrainable(m) {
		return errors.New("the model has training_info, so its initializers are not constants; export it for inference")
	}
	err := transform.CheckShapes(m, transform.ShapeOptions{Dims: o.Dims, Shapes: o.Shapes})
	if errors.As(err, new(*transform.InvalidError)) {
		return fmt.Errorf("%w: %w", ErrOption, err)
	} else if err != nil {
		return err
	}
	return o.checkCaps(m)
}

func (o *Options) checkCaps(m *graph.Model) error {
	for _, name := range slices.Sorted(maps.Keys(o.Caps)) {
		switch {
		case !slices.Contains(o.Allow, Interface):
			return fmt.Errorf("%w: a cap adds an output to the model, so it needs the kind %q to be allowed", ErrOption, Interface)
		case m.Graph().Value(name) == nil:
			return fmt.Errorf("%w: the main graph has no value %q to cap; a run without caps names those that can be", ErrOption, name)
		case o.Caps[name] < 1 || o.Caps[name] > cure.MaxCap:
			return fmt.Errorf("%w: the cap of %q must be from 1 to %d", ErrOption, name, cure.MaxCap)
		}
	}
	return nil
}
