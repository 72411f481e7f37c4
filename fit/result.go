package fit

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
)

// A Result is a fitted model, with what was done to it and what remains.
type Result struct {
	Model *graph.Model
	// Tail is nil, or a second model that finishes the work on the CPU. It reads, by
	// name, outputs of Model and inputs of the original.
	Tail *graph.Model
	// Stages are the models to run after Model, in order. They do the work of Tail, and are just that unless
	// some of it can go back to the provider. Each reads, by name, earlier outputs and inputs of the original.
	Stages []Stage
	// Share is the part of all the models' MACs that is predicted to run on the provider, with each length that
	// depends on the data at its bound. It is nil if one that matters has no bound.
	Share *float64
	// Before is the prediction for the model as it was given, and After that for Model.
	Before, After *epcompat.Report
	// Confirmed is nil, or the real runtime's answer to After; see ConfirmFit in package live.
	Confirmed *epcompat.Report
	// Sized is the prediction, without remedies, for the model as it was given at the sizes of the options. Its
	// hazards are those to compare with After's, as a provider that takes no dynamic shapes has none in Before.
	Sized *epcompat.Report
	// Unmasked lists the dims that the options fix, and to whose sizes inputs cannot be padded.
	Unmasked []UnmaskedDim
	// PinnedCaches names the caches of a decoder to which the options give one length. Package decoder serves every length.
	PinnedCaches []string
	// DroppedInputs names those of Options.Set, and those that nothing reads after that. DroppedOutputs are then always empty.
	DroppedInputs, DroppedOutputs []string
	Rewrites                      []Rewrite // in the order of first use
	// Speedup is nil without Options.Faster.
	Speedup *Speedup
	// Remaining lists the causes and then the hazards of After, except those by design.
	Remaining []Remainder
	// Cappable names the values whose length depends on the data, and that Options.Caps could fix.
	Cappable    []string
	Suggestions []Suggestion
	// Plan is nil, or the options that get most out of the target. It needs Options.Suggest.
	Plan *Plan

	// Given and asked are Run's arguments. In original, the inputs that are set are constants, and options suit that.
	given, original *graph.Model
	asked, options  Options
	target          epcompat.Target
	changes         []cure.Change
	uncappable      map[string]error // by the name of a value
}

// A Stage is a later model of a result.
type Stage struct {
	Model *graph.Model
	// While is empty for a stage that runs once. Otherwise it names a bool, and the stage runs again and again while that is true; see FeedsBack.
	While string
	// After is the prediction for a stage that is meant for the target, and nil for one that is for the CPU.
	After *epcompat.Report
	// Confirmed is nil, or the real runtime's answer to After.
	Confirmed *epcompat.Report
}

// Placement returns Confirmed, or else After.
func (s Stage) Placement() *epcompat.Report { return cmp.Or(s.Confirmed, s.After) }

// FeedsBack returns the name by which later runs read an output of the stage: its own, or NAME for the NAME.next of one that repeats.
func (s Stage) FeedsBack(output string) string {
	if s.While == "" {
		return output
	}
	return strings.TrimSuffix(output, cure.NextSuffix)
}

// Models returns Model and those of Stages, in the order in which they run.
func (r *Result) Models() []*graph.Model {
	return append([]*graph.Model{r.Model}, lists.Map(r.Stages, func(s Stage) *graph.Model { return s.Model })...)
}

// Placement returns the best that is known of Model: Confirmed, or else After.
func (r *Result) Placement() *epcompat.Report { return cmp.Or(r.Confirmed, r.After) }

// Options returns those that Run was given, less Set and the sizes that only its inputs had.
func (r *Result) Options() Options { return r.options }

// Without fits the original again without some more rules, and without suggestions.
func (r *Result) Without(ctx context.Context, rules []string) (*Result, error) {
	fewer := r.asked
	fewer.Skip, fewer.Suggest = slices.Concat(fewer.Skip, rules), false
	return Run(ctx, r.given, r.target, fewer)
}

// A Rewrite tells at how many places a rule changed the model.
type Rewrite struct {
	Rule
	Count int
	Notes []string // what a user must know, such as the name of a new input
}

// A Remainder is a cause or a hazard that no allowed rule removed. Its Remedy says what is left to do, while
// its Advice is still that of the prediction.
type Remainder struct {
	epcompat.Cause
	Hazard   bool
	Declined []Decline

	curedBy []Kind // if allowing these too removes it
}

// A Decline tells why a rule that is meant for a cause did not remove it.
type Decline struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`

	lackedSizes bool
}

// A Suggestion tells what allowing more kinds would gain.
type Suggestion struct {
	Allow    []Kind    // beyond those of the options
	Rewrites []Rewrite // beyond those of the result
	// After is the prediction for the first model, unless a later one for the provider is not whole.
	After *epcompat.Report
	// TailNodes counts the nodes of a second model, which After says nothing about.
	TailNodes int
	// Models counts those that there would be, and Share is as in a Result.
	Models int
	Share  *float64
}

func (s *search) result(original *graph.Model, before *epcompat.Report, start *state, end ending) *Result {
	cappable, obstacles := cure.Cappable(start.editor)
	r := &Result{
		Model: end.editor.Model, Tail: end.rest, Stages: end.stages, Share: end.share, Before: before, After: s.advised(end.state), Rewrites: rewritesOf(end.steps),
		Cappable: cappable, uncappable: obstacles, given: original, original: original, target: s.target, asked: s.options, options: s.options,
	}
	for _, step := range end.steps {
		r.changes = append(r.changes, step.Changes...)
	}
	for i, c := range slices.Concat(r.After.Causes, r.After.Hazards) {
		if !c.ByDesign {
			r.Remaining = append(r.Remaining, Remainder{Cause: c, Hazard: i >= len(r.After.Causes), Declined: ofOwner(c, slices.Clone(s.declined[keyOf(c)]))})
		}
	}
	return r
}

// ofOwner drops the declines of the rules that only met the nodes inside a refused Loop, Scan or If.
func ofOwner(c epcompat.Cause, declined []Decline) []Decline {
	isInside := func(n *graph.Node) bool { return slices.Contains(c.Nodes, n.Graph().Owner()) }
	if !slices.ContainsFunc(c.Nodes, isInside) {
		return declined
	}
	return slices.DeleteFunc(declined, func(d Decline) bool {
		rule := cure.Named(d.Rule)
		return !rule.Everywhere && rule != cure.LiftLoop && !slices.ContainsFunc(c.Nodes, func(n *graph.Node) bool { return !isInside(n) && slices.Contains(rule.Ops, n.Op()) })
	})
}

// dropFixed takes off Cappable the lengths that do not trouble the target in a state.
func (r *Result) dropFixed(s *state) {
	troubles := s.dependsOnData()
	r.Cappable = slices.DeleteFunc(r.Cappable, func(name string) bool {
		v := s.editor.Model.Graph().Value(name)
		return !troubles || v == nil || s.editor.Facts.Of(v).IsStatic()
	})
}

func rewritesOf(steps []step) []Rewrite {
	var list []Rewrite
	for _, s := range steps {
		i := slices.IndexFunc(list, func(r Rewrite) bool { return r.Name == s.cure.Name })
		if i < 0 {
			i, list = len(list), append(list, Rewrite{Rule: describe(s.cure)})
		}
		list[i].Count += s.Count
		list[i].Notes = append(list[i].Notes, s.Notes...)
	}
	return list
}
