// Package decoder gives a language or speech model a cache of a fixed size, as accelerators need it.
//
// [Convert] takes a decoder as it was exported, with a cache that grows, and makes a [Pair] of graphs: one for
// several tokens of the prompt, and one for each token after it. It proves that they compute what the
// original does when it is fed one token at a time, or else refuses the model. A [Session] steps a pair in ONNX Runtime.
//
// Both graphs have batch 1 and this interface, less the inputs that they do not need:
//
//	input_ids  [1,T]       the tokens, padded on the right with any valid token
//	position   int32[1]    the number of tokens in the cache
//	length     int32[1]    the number of real tokens in this call
//	each cache             under its old name; the slots from position on may hold any finite value
//	logits     [1,1,V]     out: for the last real token
//	each present           out: under its old name, the T new entries, of which the host copies length into the cache
package decoder

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/transform"
)

var (
	// ErrOption marks options that make no sense, or do not suit the model.
	ErrOption = errors.New("bad option")
	// ErrRefused marks a model of which it cannot be proved that a fixed cache gives the same results.
	ErrRefused = errors.New("the model cannot be given a fixed cache")
)

// maxContext keeps positions, and the sums of two, far within int32.
const maxContext = 1 << 20

// Options adjust Convert. Context and Prefill must be set.
type Options struct {
	// Context is the number of slots in each cache: the most tokens of prompt and answer together.
	Context int64
	// Prefill is the number of tokens in each call of the first graph.
	Prefill int64
	// Dims fixes the other named dims of the inputs, such as the encoder's length.
	Dims map[string]int64
	// Target, if not nil, is what the graphs are fitted to, with the kinds of rewrite in Allow.
	Target *epcompat.Target
	Allow  []fit.Kind
	// EndTokens go into the manifest; see the function of that name.
	EndTokens []int64
	// Parts splits the graphs, once they are fitted.
	Parts Parts
	// First, for an encoder-decoder, is the export for the first step, which computes the caches of cross-attention.
	// A merged export has it inside.
	First    *graph.Model
	Progress live.Progress
}

// A Result is a pair, with what Convert has learned about it.
type Result struct {
	Pair
	// Fitted tells for each file of the manifest what the target makes of it. It is empty without a target.
	Fitted map[string]*fit.Result
	// Dropped names the original's outputs that the pair does not give.
	Dropped []string

	original source
	roles    fixedcache.Interface
	dims     map[string]int64
	first    *source // what the graph for cross-attention was cut from, if there is one
}

// Convert makes a pair of m, which is not changed. The result shares the weights of m and of
// Options.First, so they must stay open until it is saved. If ctx ends first, the error is its own.
func Convert(ctx context.Context, m *graph.Model, o Options) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	r, err := build(ctx, m, o)
	if _, isOption := errors.AsType[fixedcache.OptionError](err); isOption {
		return nil, fmt.Errorf("%w: %w", ErrOption, err)
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if errors.Is(err, ErrOption) || errors.Is(err, graph.ErrDataMissing) || errors.Is(err, graph.ErrDataRefused) {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if o.Target != nil {
		if err := r.fit(ctx, o); err != nil {
			return nil, err
		}
	}
	if o.Parts != (Parts{}) {
		if err := r.split(ctx, o); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (o *Options) check() error {
	switch {
	case o.Context < 1 || o.Context > maxContext:
		return fmt.Errorf("%w: the context must be from 1 to %d tokens", ErrOption, maxContext)
	case o.Prefill < 1 || o.Prefill > o.Context:
		return fmt.Errorf("%w: a call of prefill must take from 1 to %d tokens, which is the context", ErrOption, o.Context)
	case slices.Contains(o.Allow, fit.Interface):
		return fmt.Errorf("%w: the interface of a pair is fixed, so the kind %q cannot be allowed", ErrOption, fit.Interface)
	}
	return nil
}

func build(ctx context.Context, m *graph.Model, o Options) (*Result, error) {
	if query.IsTrainable(m) {
		return nil, errors.New("it has training_info; export it for inference")
	}
	r := &Result{Pair: Pair{Models: map[string]*graph.Model{}}, dims: o.Dims}
	var first source
	r.original, first = branchesOf(fixedcache.WithWholeCaches(m))
	if o.First != nil {
		first = source{model: o.First}
	}
	o.Progress.Report("finding the caches", 0, 0)
	stepping, err := r.original.alone()
	if err != nil {
		return nil, err
	}
	plan, err := fixedcache.Analyze(ctx, stepping, fixedcache.Options{
		Context: o.Context, Dims: o.Dims,
		Progress: func(done, total int) { o.Progress.Report("computing each position's masks and angles", done, total) },
	})
	if err != nil {
		return nil, err
	}
	r.roles = plan.Interface
	r.describe(o)
	for _, stage := range []Stage{r.Prefill, r.Decode} {
		o.Progress.Report("building "+stage.Files[0], 0, 0)
		if r.Models[stage.Files[0]], err = plan.Build(stage.Tokens); err != nil {
			return nil, err
		}
	}
	if first.model != nil {
		if err := r.addCross(first, o); err != nil {
			return nil, err
		}
	}
	r.listInputs()
	return r, r.checkValid()
}

func (r *Result) describe(o Options) {
	r.Manifest = Manifest{
		Format: ManifestFormat, Context: o.Context, Vocabulary: r.roles.Vocabulary,
		EndTokens: slices.DeleteFunc(slices.Clone(o.EndTokens), func(token int64) bool { return token < 0 || token >= r.roles.Vocabulary }),
		Prefill:   Stage{Tokens: o.Prefill, Files: []string{"prefill.onnx"}}, Decode: Stage{Tokens: 1, Files: []string{"decode.onnx"}},
	}
	kept := []string{r.roles.Logits}
	for _, c := range r.roles.Caches {
		r.Caches = append(r.Caches, Cache{Input: c.Input, Output: c.Output, Type: c.Elem.String(), Shape: c.Shape, Axis: c.Axis})
		kept = append(kept, c.Output)
	}
	r.Dropped = slices.DeleteFunc(query.Names(r.original.model.Graph().Outputs()), func(name string) bool { return slices.Contains(kept, name) })
}

// listInputs finds those that the user of a host must give.
func (r *Result) listInputs() {
	known := map[string]bool{fixedcache.TokensName: true, fixedcache.PositionName: true, fixedcache.LengthName: true}
	for _, c := range r.Caches {
		known[c.Input] = true
	}
	for _, file := range slices.Concat(r.Cross, r.Decode.Files) {
		g := r.Models[file].Graph()
		for _, v := range g.Inputs() {
			if shape, _ := v.Type().Static(); !known[v.Name()] {
				known[v.Name()], r.Inputs = true, append(r.Inputs, Input{v.Name(), v.Type().Elem.String(), shape})
			}
		}
		for _, v := range g.Outputs() {
			known[v.Name()] = true
		}
	}
}

func (r *Result) checkValid() error {
	for _, file := range r.Files() {
		if err := transform.StaysValid(r.Models[file], r.original.model); err != nil {
			return fmt.Errorf("%s would not be valid: %w", file, err)
		}
	}
	return nil
}

func (r *Result) fit(ctx context.Context, o Options) error {
	r.Fitted = map[string]*fit.Result{}
	for _, file := range r.Files() {
		o.Progress.Report("fitting "+file+" to "+o.Target.Label(), 0, 0)
		fitted, err := fit.Run(ctx, r.Models[file], *o.Target, fit.Options{Allow: o.Allow})
		if errors.Is(err, fit.ErrOption) {
			return fmt.Errorf("%w: %w", ErrOption, err)
		} else if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		r.Fitted[file], r.Models[file] = fitted, fitted.Model
	}
	return nil
}

// split fits the parts too, as a cut may change what the target takes. The first of a stage tells of the rewrites of the whole.
func (r *Result) split(ctx context.Context, o Options) error {
	o.Progress.Report("splitting the layers", 0, 0)
	split, err := r.Split(o.Parts)
	if err != nil {
		return err
	}
	whole, fitted := r.Manifest, r.Fitted
	if r.Pair = *split; o.Target == nil {
		return nil
	} else if err := r.fit(ctx, o); err != nil {
		return err
	}
	for i, stage := range r.stages() {
		first := r.Fitted[stage.Files[0]]
		first.Rewrites = slices.Concat(fitted[whole.stages()[i].Files[0]].Rewrites, first.Rewrites)
	}
	for _, file := range r.Cross {
		r.Fitted[file], r.Models[file] = fitted[file], fitted[file].Model
	}
	return nil
}
