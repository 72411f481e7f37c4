// Package quantize turns a float model into the most accurate quantized one that a target takes whole.
//
// Run fits the model, softens its masks, calibrates it on samples, rounds its weights, writes standard
// QuantizeLinear and DequantizeLinear nodes as the target's profile demands, and fits it again, in its fastest
// forms. It then compares the result with the original, on samples that it has held out. It needs ONNX Runtime, but not the target.
package quantize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/epcompat"
	"github.com/onnxtool/onnxtool/fit"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/quantize/internal/calibrate"
	"github.com/onnxtool/onnxtool/quantize/internal/equalize"
	"github.com/onnxtool/onnxtool/quantize/internal/prepare"
	"github.com/onnxtool/onnxtool/quantize/internal/qdq"
	"github.com/onnxtool/onnxtool/quantize/internal/weights"
	"github.com/onnxtool/onnxtool/transform"
)

var (
	// ErrOption marks options that make no sense, or do not fit the model or the target.
	ErrOption = errors.New("bad option")
	// ErrNoSamples means that there is nothing to calibrate on. Made-up inputs would give wrong ranges.
	ErrNoSamples = errors.New("quantizing needs real samples of the model's inputs, since made-up ones give wrong ranges")
	// ErrQuantized means that the model is quantized already.
	ErrQuantized = errors.New("the model is quantized already")
	// ErrNothingToQuantize means that no node computes on floats in a way that the target has integers for.
	ErrNothingToQuantize = errors.New("nothing to quantize")
)

func optionf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrOption, fmt.Errorf(format, args...))
}

// Options adjust Run. Only Samples must be given.
type Options struct {
	// Samples are real inputs. An eighth of them, but at most 8, are held out for the check.
	Samples live.Samples
	// Precision is by default that of Choices, else W8A8 if MinSQNR is set, else the target's first.
	Precision Precision
	// Dims fixes named dims of the inputs, and Shapes whole inputs. Run guesses no sizes.
	Dims   map[string]int64
	Shapes map[string][]int64
	// MinSQNR, if not 0, asks for the cheapest mix, from Precision up, at which every output has so many decibels.
	MinSQNR float64
	// Choices fix the precision of the nodes that they name. Pins go before them, and a later pin before an earlier one.
	Choices *Choices
	Pins    []Pin
	// Quick only calibrates: weights are rounded to nearest, and nothing is equalized or measured at the outputs.
	Quick bool
	// Verify also runs held-out samples on the real provider.
	Verify   bool
	Progress live.Progress
}

// A quantizer has what the stages of one run share.
type quantizer struct {
	Options
	runtime   *live.Runtime
	original  *graph.Model
	target    epcompat.Target
	profile   *profile.Target
	precision Precision
	result    *Result

	calibration, heldOut live.Samples

	layout   *qdq.Layout
	formerly map[*graph.Node][]string // the names of nodes that have been fused into another
	weights  qdq.Weights
	judge    *judge
}

// Run quantizes a copy of m for the target. The result shares some of m's weights, so m must stay open until
// the result is saved. A result that is not fit to ship is no error, but has a Failure.
func Run(ctx context.Context, runtime *live.Runtime, m *graph.Model, target epcompat.Target, o Options) (*Result, error) {
	q, err := start(m, target, o)
	if err != nil {
		return nil, err
	}
	if err := q.attach(ctx, runtime); err != nil {
		return nil, err
	}
	if q.judge, err = newJudge(ctx, runtime, m, q.heldOut); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := q.calibrate(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	plan, err := q.plan(ctx, q.try)
	if err == nil {
		err = q.finish(ctx, plan)
	}
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return q.result, nil
}

// Check returns the error that Run would give before it runs anything, or nil.
func Check(m *graph.Model, target epcompat.Target, o Options) error {
	_, err := start(m, target, o)
	return err
}

func start(m *graph.Model, target epcompat.Target, o Options) (q *quantizer, err error) {
	q = &quantizer{Options: o, original: m, target: target, weights: qdq.Weights{}}
	if err := checkModel(m); err != nil {
		return nil, err
	}
	q.profile, err = profile.Select(profile.QueryOf(target))
	if err != nil {
		return nil, err
	}
	if err := q.checkOptions(); err != nil {
		return nil, err
	}
	if o.Samples == nil || o.Samples.Len() == 0 {
		return nil, ErrNoSamples
	}
	rest, held := split(o.Samples.Len())
	q.calibration, q.heldOut = live.PickSamples(o.Samples, rest...), live.PickSamples(o.Samples, held...)
	q.result = &Result{Precision: q.precision, Calibrated: q.calibration.Len(), HeldOut: o.Samples.Len() - q.calibration.Len()}
	if few := 8; o.Samples.Len() < few {
		q.warnf("so few samples give poor ranges and a poor check; 32 or more are usual")
	}
	if len(tensorOutputs(m)) < len(m.Graph().Outputs()) {
		q.warnf("outputs that are sequences, maps or optional are not checked")
	}
	return q, nil
}

// attach takes the runtime, unless it lacks the provider that the last step needs.
func (q *quantizer) attach(ctx context.Context, runtime *live.Runtime) error {
	if q.runtime = runtime; !q.Verify {
		return nil
	}
	return runtime.CheckTarget(ctx, q.target)
}

func (q *quantizer) warnf(format string, args ...any) {
	q.result.Warnings = append(q.result.Warnings, fmt.Sprintf(format, args...))
}

func checkModel(m *graph.Model) error {
	if query.IsTrainable(m) {
		return errors.New("the model has training_info, so its initializers are not constants; export it for inference")
	}
	if len(tensorOutputs(m)) == 0 {
		return errors.New("no output is a tensor, so the result could not be checked; make the last tensors outputs, as `onnxtool extract --outputs` does")
	}
	for _, n := range query.Nodes(m, isQuantized) {
		return fmt.Errorf("%w (%s is a %s), and a second rounding would add to its error; start from the float model, "+
			"or use `onnxtool fit` to make a target take this one", ErrQuantized, n.Path(), n.Op())
	}
	return nil
}

func isQuantized(n *graph.Node) bool {
	op := n.Op()
	return n.Callee() == nil && (strings.Contains(op, "uantize") || strings.HasPrefix(op, "QLinear") || strings.HasPrefix(op, "QOrdered") ||
		strings.Contains(op, "Integer") || slices.Contains([]string{"MatMulNBits", "MatMulBnb4", "MatMulFpQ4", "QAttention", "QGemm", "QMoE"}, op))
}

func (q *quantizer) checkOptions() error {
	known := q.profile.Quantization()
	if known == nil {
		return optionf("the profile of %s does not say how to quantize for it; qnn, openvino and cpu have that, and the result for cpu runs anywhere", q.target)
	}
	q.precision = q.Precision
	if q.Choices != nil {
		q.precision = cmp.Or(q.precision, q.Choices.Precision)
	}
	if q.MinSQNR != 0 && slices.Contains(known.Precisions, string(W8A8)) {
		q.precision = cmp.Or(q.precision, W8A8)
	}
	if q.precision = cmp.Or(q.precision, Precision(known.Precisions[0])); !slices.Contains(known.Precisions, string(q.precision)) {
		return optionf("%s has no precision %q for a whole model; it has %s", q.target, q.precision, strings.Join(known.Precisions, ", "))
	}
	if !(q.MinSQNR >= 0) || math.IsInf(q.MinSQNR, 0) {
		return optionf("the least SQNR must be a positive number of decibels")
	}
	for _, p := range q.fixedPrecisions() {
		if _, known := widths()[p]; !known {
			return optionf("unknown precision %q", p)
		}
	}
	if err := transform.CheckShapes(q.original, transform.ShapeOptions{Dims: q.Dims, Shapes: q.Shapes}); err != nil {
		return optionf("%w", err)
	}
	return nil
}

func (q *quantizer) uses(p Precision) bool {
	return q.precision == p || slices.Contains(q.fixedPrecisions(), p)
}

func (q *quantizer) fixedPrecisions() (all []Precision) {
	for _, pin := range q.Pins {
		all = append(all, pin.Precision)
	}
	if q.Choices != nil {
		for _, p := range q.Choices.Nodes {
			all = append(all, p)
		}
	}
	return all
}

// split holds out samples at uneven distances, since files often repeat their kinds in a cycle. A single one serves for both.
func split(count int) (rest, held []int) {
	const most = 8
	held = spread(count, min(max(count/8, 1), most))
	for i := range count {
		if !slices.Contains(held, i) || count == 1 {
			rest = append(rest, i)
		}
	}
	return rest, held
}

// spread picks some of the numbers below total, one from each of count equal parts.
func spread(total, count int) (picked []int) {
	count = min(count, total)
	for i := range count {
		first, end := i*total/count, (i+1)*total/count
		_, fraction := math.Modf(float64(i+1) * math.Phi)
		picked = append(picked, first+int(fraction*float64(end-first)))
	}
	return picked
}

func (q *quantizer) some(count int) live.Samples {
	return live.PickSamples(q.calibration, spread(q.calibration.Len(), count)...)
}

// data is nil if weights are to be rounded to nearest.
func (q *quantizer) data() *weights.Data {
	if q.Quick {
		return nil
	}
	return &weights.Data{Runtime: q.runtime, Samples: q.calibration, Progress: q.Progress}
}

// calibrate makes the float model ready, and measures its values. Twins are equalized with it.
func (q *quantizer) calibrate(ctx context.Context, twins ...*edit.Editor) (err error) {
	q.Progress.Report("fitting the float model", 0, 0)
	e, err := prepare.Fitted(ctx, q.original, q.target, q.profile.Rewrites(), transform.ShapeOptions{Dims: q.Dims, Shapes: q.Shapes})
	if err != nil {
		return err
	}
	if err := q.checkPins(e.Model); err != nil {
		return err
	}
	if q.result.Mask, err = prepare.SoftenMasks(ctx, e, q.runtime, q.some(8), q.Progress); err != nil {
		return err
	}
	if data := q.data(); data != nil && q.precision != W8A16 {
		if err := equalize.Run(ctx, e, *data, equalize.Widths(widths()[q.precision]), twins...); err != nil {
			return err
		}
	}
	if q.formerly, err = q.shapeProducts(e); err != nil {
		return err
	}
	if err := q.checkNames(e.Model); err != nil {
		return err
	}
	stats, err := calibrate.Measure(ctx, q.runtime, e.Model, qdq.Observed(e), q.calibration, q.Progress)
	if err != nil {
		return err
	}
	if q.layout, err = qdq.NewLayout(e, q.profile, stats); err != nil {
		return err
	}
	if len(q.layout.Steps) == 0 {
		return fmt.Errorf("%w: no node of the main graph computes on finite float32 values with an operator that %s has integers for", ErrNothingToQuantize, q.target)
	}
	narrow := q.layout.Capped()
	if q.uses(W8A8) {
		narrow = qdq.Observed(e)
	}
	return stats.Count(ctx, q.runtime, e.Model, narrow, q.some(12), q.Progress)
}

// shapeProducts returns what the nodes that it replaces were called.
func (q *quantizer) shapeProducts(e *edit.Editor) (map[*graph.Node][]string, error) {
	if q.uses(W4A16) {
		return prepare.SplitGemms(e)
	}
	return prepare.FuseBiases(e)
}

// write returns the model of a plan, before it is fitted.
func (q *quantizer) write(ctx context.Context, plan qdq.Plan) (*graph.Model, error) {
	if err := q.layout.Round(ctx, plan, q.weights, q.data()); err != nil {
		return nil, err
	}
	return q.layout.Write(plan, q.weights)
}

// finish writes the plan, fits it and checks it. Its faster forms round the same numbers on the same grids, so they cost no accuracy.
func (q *quantizer) finish(ctx context.Context, plan qdq.Plan) error {
	m, err := q.write(ctx, plan)
	if err != nil {
		return err
	}
	q.Progress.Report("fitting the quantized model", 0, 0)
	fitted, err := fit.Run(ctx, m, q.target, fit.Options{Faster: q.profile.EP == "qnn" && q.profile.HasTimes()})
	if err != nil {
		return err
	}
	if err := transform.StaysValid(fitted.Model, q.original); err != nil {
		return fmt.Errorf("the result would not be valid: %w", err)
	}
	r := q.result
	r.Model, r.Placement, r.Choices = fitted.Model, fitted.After, q.choices(plan)
	if s := fitted.Speedup; s != nil && s.Chip != "" {
		r.Speedup = s
	}
	r.count(q.layout, plan)
	return q.check(ctx)
}
