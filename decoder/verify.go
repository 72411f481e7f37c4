package decoder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/fixedcache"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// ErrDiffers marks a pair whose results are not the original's.
var ErrDiffers = errors.New("the pair does not give the original's results")

// The relative errors that Verify lets pass: of float32, and where 16-bit floats or rounded activations take part.
const (
	exactTolerance  = 1e-3
	coarseTolerance = 5e-2
)

// noise is the spread of what unused slots hold, against 1 for real entries.
const noise = 100

// A Verification tells how close a pair came to its original on the CPU.
type Verification struct {
	ORTVersion string `json:"ort_version"`
	Calls      int    `json:"calls"`
	// RelativeError is the largest of the logits and the new entries of any call: the norm of the difference over that of the original's.
	RelativeError float64 `json:"relative_error"`
	Tolerance     float64 `json:"tolerance"`
}

// A trial is some calls in a row, from a cache that is made up.
type trial struct {
	start  int64
	calls  []trialCall
	caches live.Tensors // with start slots
}

type trialCall struct {
	stage  Stage
	tokens []int64
	want   []live.Tensors // for each token, the logits and the new entries
}

type verifier struct {
	*Result
	Verification
	judged Pair // with its models unrounded
	random *rand.Rand
	inputs live.Tensors // those of the manifest
}

// Verify runs the original one token at a time, and the pair with noise in its unused slots: at the start of the
// context, and at its end, where the padding passes the last slot. If they disagree, the error is ErrDiffers.
func (r *Result) Verify(ctx context.Context, runtime *live.Runtime, progress live.Progress) (*Verification, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	v := &verifier{Result: r, random: rand.New(rand.NewPCG(1, 2)), inputs: live.Tensors{}}
	v.Verification = Verification{ORTVersion: runtime.Version(), Tolerance: r.tolerance()}
	v.judged = Pair{Manifest: r.Manifest, Models: map[string]*graph.Model{}}
	for file, m := range r.Models {
		v.judged.Models[file] = unrounded(m)
	}
	for _, input := range r.Inputs {
		v.inputs[input.Name] = v.madeUp(input.Name, elemOf(input.Type), input.Shape)
	}
	// The pair first makes the caches of cross-attention, which the original needs too.
	held, err := v.crossed(ctx, runtime)
	if err != nil {
		return nil, err
	}
	trials := v.trials()
	if err := v.runOriginal(ctx, runtime, trials, held, progress); err != nil {
		return nil, fmt.Errorf("the original: %w", err)
	}
	for _, stage := range []Stage{r.Prefill, r.Decode} {
		progress.Report("running "+stage.Files[0], 0, 0)
		if err := v.runStage(ctx, runtime, stage, trials, held); err != nil {
			return nil, err
		}
	}
	if r.first != nil {
		if err := v.checkFirstStep(ctx, runtime, trials[0].calls[0]); err != nil {
			return nil, err
		}
	}
	return &v.Verification, nil
}

// unrounded withdraws the leave that a MatMulNBits gives the CPU to round its input to 8 bits.
// One rounding that falls the other way grows, layer by layer, to as much as a fault would give.
func unrounded(m *graph.Model) *graph.Model {
	m = m.Clone()
	for _, n := range query.Nodes(m, func(n *graph.Node) bool { return n.Op() == "MatMulNBits" }) {
		n.RemoveAttr("accuracy_level")
	}
	return m
}

func (r *Result) tolerance() float64 {
	for _, fitted := range r.Fitted {
		if slices.ContainsFunc(fitted.Rewrites, func(w fit.Rewrite) bool { return w.Kind == fit.Approximate }) {
			return coarseTolerance
		}
	}
	isHalf := func(t tensorvalue.Type) bool { return t.IsFloat() && t.Bits() < 32 }
	rounds := func(n *graph.Node) bool {
		return ops.IsQuantize(n) || n.Is("Cast") && isHalf(ops.Elem(n, "to"))
	}
	if isHalf(elemOf(r.Caches[0].Type)) || len(query.Nodes(r.original.model, rounds)) > 0 {
		return coarseTolerance
	}
	return exactTolerance
}

func (v *verifier) crossed(ctx context.Context, runtime *live.Runtime) (live.Tensors, error) {
	s := &Session{manifest: v.Manifest, graphs: map[string]*loadedGraph{}}
	defer s.Close()
	if err := s.load(ctx, runtime, &v.judged, v.Cross, live.LoadOptions{Unoptimized: true}); err != nil {
		return nil, err
	}
	err := s.Start(ctx, v.inputs)
	return s.held, err
}

func (v *verifier) trials() []*trial {
	const fewTokens = 6
	chunk := min(v.Prefill.Tokens, fewTokens)
	end := min(chunk+1, 3, v.Context)
	return []*trial{
		v.newTrial(0, max(1, chunk/2), chunk, 0, 0),
		v.newTrial(v.Context-end, max(1, end-1), 0),
	}
}

// newTrial takes the number of tokens for each call of prefill, and 0 for one of decode. It stops where the context ends.
func (v *verifier) newTrial(start int64, lengths ...int64) *trial {
	t := &trial{start: start, caches: live.Tensors{}}
	for _, c := range v.Caches {
		t.caches[c.Input] = v.normal(elemOf(c.Type), c.withSlots(start), 1)
	}
	for _, length := range lengths {
		call := trialCall{stage: v.Prefill}
		if length == 0 {
			call.stage, length = v.Decode, 1
		}
		if start += length; start > v.Context {
			break
		}
		for range length {
			call.tokens = append(call.tokens, v.random.Int64N(v.Vocabulary))
		}
		t.calls = append(t.calls, call)
	}
	return t
}

// normal repeats a few thousand numbers, as a cache may have millions.
func (v *verifier) normal(elem tensorvalue.Type, shape []int64, spread float64) *tensorvalue.Value {
	const period = 8191
	numbers := make([]float64, period)
	for i := range numbers {
		numbers[i] = spread * v.random.NormFloat64()
	}
	some, _ := tensors.New(elem, []int64{period}, numbers) // the manifest's types and shapes are sound
	size, _ := tensorvalue.ByteSize(elem, shape)
	value, _ := tensorvalue.FromBytes(elem, shape, slices.Repeat(some.Bytes(), int(size)/len(some.Bytes())+1)[:size])
	return value
}

// madeUp gives random floats. A mask hides its last place, and other integers are 0.
func (v *verifier) madeUp(name string, elem tensorvalue.Type, shape []int64) *tensorvalue.Value {
	numbers := make([]int64, ops.Product(shape))
	if fixedcache.IsMask(name) {
		for i := range min(max(1, len(numbers)-1), len(numbers)) {
			numbers[i] = 1
		}
	} else if elem.IsFloat() {
		return v.normal(elem, shape, 1)
	}
	value, _ := tensors.New(elem, shape, numbers) // as above
	return value
}

// feed gives what a source takes for one token, with zeros for an input that it does not read.
func (v *verifier) feed(s source, token, past int64, offered ...live.Tensors) (inputs live.Tensors, err error) {
	all := live.Tensors{}
	for _, some := range append(offered, s.switches) {
		maps.Copy(all, some)
	}
	inputs = live.Tensors{}
	for _, x := range query.RequiredInputs(s.model) {
		switch name := x.Name(); {
		case name == v.roles.Tokens:
			inputs[name], err = tensors.New(x.Type().Elem, []int64{1, 1}, []int64{token})
		case slices.Contains(v.roles.Masks, name) || slices.Contains(v.roles.Positions, name):
			inputs[name], err = v.roles.Feed(x, past)
		case all[name] != nil:
			inputs[name] = all[name]
		default:
			inputs[name] = v.madeUp(name, x.Type().Elem, sized(x, v.dims))
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (v *verifier) runOriginal(ctx context.Context, runtime *live.Runtime, trials []*trial, held live.Tensors, progress live.Progress) error {
	progress.Report("running the original in ONNX Runtime "+v.ORTVersion, 0, 0)
	outputs := []string{v.roles.Logits}
	for _, c := range v.Caches {
		outputs = append(outputs, c.Output)
	}
	s, err := runtime.Load(ctx, unrounded(v.original.model), live.LoadOptions{Values: outputs, Unoptimized: true})
	if err != nil {
		return err
	}
	defer s.Close()
	for _, t := range trials {
		caches, past := maps.Clone(t.caches), t.start
		for i := range t.calls {
			for _, token := range t.calls[i].tokens {
				inputs, err := v.feed(v.original, token, past, held, caches)
				if err != nil {
					return err
				}
				results, err := s.Run(ctx, inputs)
				if err != nil {
					return fmt.Errorf("with %d tokens cached: %w", past, err)
				}
				want := live.Tensors{fixedcache.LogitsName: results[v.roles.Logits]}
				for _, c := range v.Caches {
					caches[c.Input], want[c.Output] = results[c.Output], c.slot(results[c.Output], past)
				}
				t.calls[i].want, past = append(t.calls[i].want, want), past+1
			}
		}
	}
	return nil
}

// slot returns one entry of a tensor that differs from the cache only in its number of slots.
func (c Cache) slot(from *tensorvalue.Value, slot int64) *tensorvalue.Value {
	size, _ := tensorvalue.ByteSize(from.Type(), c.withSlots(1)) // smaller than the cache
	raw := make([]byte, size)
	c.copySlots(raw, 0, from.Bytes(), slot, 1)
	entry, _ := tensorvalue.FromBytes(from.Type(), c.withSlots(1), raw)
	return entry
}

// runStage loads one stage alone, as the runtime holds the weights once for each.
func (v *verifier) runStage(ctx context.Context, runtime *live.Runtime, stage Stage, trials []*trial, held live.Tensors) error {
	s := &Session{manifest: v.Manifest, graphs: map[string]*loadedGraph{}, held: held, caches: live.Tensors{}}
	defer s.Close()
	if err := s.load(ctx, runtime, &v.judged, stage.Files, live.LoadOptions{Unoptimized: true}); err != nil {
		return err
	}
	for _, t := range trials {
		if err := v.runTrial(ctx, s, stage, t); err != nil {
			return err
		}
	}
	return nil
}

// runTrial makes the calls of one stage. For those of the other, the original's entries go into the cache.
func (v *verifier) runTrial(ctx context.Context, s *Session, stage Stage, t *trial) error {
	s.position = t.start
	for _, c := range v.Caches {
		s.caches[c.Input] = v.normal(elemOf(c.Type), c.Shape, noise)
		c.copySlots(s.caches[c.Input].Bytes(), 0, t.caches[c.Input].Bytes(), 0, t.start)
	}
	for _, call := range t.calls {
		if !slices.Equal(call.stage.Files, stage.Files) {
			for _, want := range call.want {
				for _, c := range v.Caches {
					c.copySlots(s.caches[c.Input].Bytes(), s.position, want[c.Output].Bytes(), 0, 1)
				}
				s.position++
			}
			continue
		}
		where := fmt.Sprintf("%s at position %d", call.stage.Files[0], s.position)
		got, err := s.call(ctx, call.stage, call.tokens)
		if err != nil {
			return err
		}
		v.Calls++
		for _, c := range v.Caches {
			for i, want := range call.want {
				if err := v.compare(where, c.Output, want[c.Output], c.slot(got[c.Output], int64(i))); err != nil {
					return err
				}
			}
		}
		if err := v.compare(where, fixedcache.LogitsName, call.want[len(call.want)-1][fixedcache.LogitsName], got[fixedcache.LogitsName]); err != nil {
			return err
		}
	}
	return nil
}

// checkFirstStep shows that each cache of cross-attention has reached the layer that it belongs to.
func (v *verifier) checkFirstStep(ctx context.Context, runtime *live.Runtime, call trialCall) error {
	s, err := runtime.Load(ctx, unrounded(v.first.model), live.LoadOptions{Values: []string{v.roles.Logits}, Unoptimized: true})
	if err != nil {
		return fmt.Errorf("the first step: %w", err)
	}
	defer s.Close()
	inputs, err := v.feed(*v.first, call.tokens[0], 0, v.inputs)
	if err != nil {
		return err
	}
	results, err := s.Run(ctx, inputs)
	if err != nil {
		return fmt.Errorf("the first step: %w", err)
	}
	return v.compare("the first step with "+crossFile, fixedcache.LogitsName, results[v.roles.Logits], call.want[0][fixedcache.LogitsName])
}

func (v *verifier) compare(where, name string, want, got *tensorvalue.Value) error {
	wanted, err := want.Float64s()
	found, other := got.Float64s()
	if err = errors.Join(err, other); err != nil {
		return err
	} else if len(found) != len(wanted) {
		return fmt.Errorf("%w: in %s, %q has the shape %v, not %v", ErrDiffers, where, name, got.Shape(), want.Shape())
	}
	var sums tensors.Sums
	for i := range wanted {
		if sums.Add(wanted[i], found[i]); math.IsNaN(wanted[i]) {
			return fmt.Errorf("the original gives NaN in %q, so nothing can be compared with it", name)
		}
	}
	off := sums.RelativeError()
	if !(off <= v.Tolerance) || math.IsInf(sums.MaxError, 0) {
		return fmt.Errorf("%w: in %s, %q is off by up to %.3g, and by %.2g of its norm", ErrDiffers, where, name, sums.MaxError, off)
	}
	v.RelativeError = max(v.RelativeError, off)
	return nil
}
