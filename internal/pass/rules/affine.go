package rules

import (
	"errors"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// affineOps are the operators that may be an affine.
var affineOps = []string{"BatchNormalization", "Add", "Sub", "Mul", "Div"}

// An affine is x*scale + shift, with one number of each for each channel, along axis 1.
type affine struct {
	scale, shift []float64
}

var (
	errNotPerChannel = errors.New("the constant does not vary by channel alone")
	errTraining      = errors.New("the BatchNormalization is in training mode")
)

// affineAfter matches n as an affine of the result of a layer, which is one of
// layerOps and has no other reader. With no layer, the error may be nil.
func affineAfter(e *edit.Editor, n *graph.Node, layerOps ...string) (*graph.Node, affine, error) {
	x, c := n.Input(0), n.Input(1)
	if n.Is("Add", "Sub", "Mul") && edit.Producer(x, layerOps...) == nil {
		x, c = c, x
	}
	layer := edit.Producer(x, layerOps...)
	if layer == nil || n.Opset() < 7 || e.Rank(x) < 2 || c == nil {
		return nil, affine{}, nil
	}
	channels, static := e.Dims(x)[1].Int()
	if _, err := weights(c); err != nil || !static || channels == 0 {
		return nil, affine{}, reportable(err)
	}
	switch elem := e.Elem(x); {
	case slices.ContainsFunc(layer.Inputs(), ops.IsDequantized):
		return nil, affine{}, errQuantized
	case edit.Sole(x, layerOps...) == nil:
		return nil, affine{}, errSecondReader
	case elem != tensorvalue.Float32 && elem != tensorvalue.Float64:
		return nil, affine{}, errRounding
	}
	var a affine
	var err error
	if n.Is("BatchNormalization") {
		a, err = batchNormAffine(e, n, int(channels))
	} else {
		a, err = arithmeticAffine(e, n, x, c, int(channels))
	}
	if err == nil && !a.isModerate(e.Elem(x)) {
		err = errRange
	}
	if err != nil {
		return nil, affine{}, reportable(err)
	}
	return layer, a, nil
}

// isModerate reports whether the numbers suit tensors of that type; see maxFactor.
func (a affine) isModerate(elem tensorvalue.Type) bool {
	return spreadOf(a.scale).within(spread{1.0 / maxFactor, maxFactor}) && finiteIn(elem, a.shift)
}

func batchNormAffine(e *edit.Editor, n *graph.Node, channels int) (affine, error) {
	if ops.IsTraining(n, e.Facts) {
		return affine{}, errTraining
	}
	var params [4][]float64 // scale, bias, mean, variance
	for i := range params {
		var err error
		if params[i], err = numbers(n.Input(i + 1)); err != nil {
			return affine{}, err
		}
		if len(params[i]) != channels {
			return affine{}, errNotPerChannel
		}
	}
	a := affine{scale: params[0], shift: params[1]}
	for i := range channels {
		a.scale[i] /= math.Sqrt(params[3][i] + float64(ops.Float(n, "epsilon")))
		a.shift[i] -= float64(params[2][i] * a.scale[i])
	}
	return a, nil
}

func arithmeticAffine(e *edit.Editor, n *graph.Node, x, c *graph.Value, channels int) (affine, error) {
	list, err := perChannel(c, e.Rank(x), channels)
	a := affine{scale: slices.Repeat([]float64{1}, channels), shift: make([]float64, channels)}
	for i, number := range list {
		switch {
		case n.Is("Mul"):
			a.scale[i] = number
		case n.Is("Div"):
			a.scale[i] = 1 / number
		case n.Is("Add"):
			a.shift[i] = number
		case n.Input(0) == x:
			a.shift[i] = -number
		default:
			a.scale[i], a.shift[i] = -1, number
		}
	}
	return a, err
}

// perChannel returns the number that constant c gives each channel when it broadcasts to a tensor of that rank.
func perChannel(c *graph.Value, rank, channels int) ([]float64, error) {
	shape := c.Constant().Shape()
	for i, d := range shape {
		if axis := rank - len(shape) + i; axis < 0 || d != 1 && (axis != 1 || d != int64(channels)) {
			return nil, errNotPerChannel
		}
	}
	list, err := numbers(c)
	if len(list) == 1 {
		list = slices.Repeat(list, channels)
	}
	return list, err
}

func (a affine) scales() bool {
	return !ops.AllAre(a.scale, 1)
}

// bias returns what a layer's bias becomes. It is nil if there was none and none is needed.
func (a affine) bias(elem tensorvalue.Type, old []float64) ([]float64, error) {
	if old == nil && ops.AllAre(a.shift, 0) {
		return nil, nil
	}
	fused, scaled := slices.Clone(a.shift), make([]float64, len(old))
	for i, x := range old {
		scaled[i] = x * a.scale[i]
		fused[i] += scaled[i]
	}
	if !finiteIn(elem, slices.Concat(old, scaled, fused)) {
		return nil, errRange
	}
	return fused, nil
}

// A fusion is what a layer's input 1, its weights, and its bias become.
type fusion func(b edit.Builder) (weights, bias *graph.Value)

// A fuser moves affines into layers. It serves one editor.
type fuser struct {
	budget *Budget
	known  spreads
}

func newFuser(budget *Budget) fuser { return fuser{budget, spreads{}} }

// plan says why a cannot go into the layer, or how. The weights lie in runs that each feed one channel.
func (f fuser) plan(e *edit.Editor, layer *graph.Node, a affine, oldBias []float64, run int, channelOf func(run int) int) (fusion, error) {
	w, elem := layer.Input(1), e.Elem(layer.Output(0))
	if w == nil {
		return nil, errVaries
	}
	bias, err := a.bias(elem, oldBias)
	var bounds spread
	if err == nil && a.scales() {
		if _, err = weights(w); err != nil {
			return nil, err
		} else if !f.budget.allows(w.Constant().ByteSize(), layer) {
			return nil, ErrGrowth
		}
		bounds, err = f.known.scaled(w.Constant(), a, run, channelOf)
	}
	if err != nil {
		return nil, err
	}
	return func(b edit.Builder) (scaled, shift *graph.Value) {
		if scaled = a.weights(b, w, run, channelOf); a.scales() && scaled.Constant().ByteSize() > smallBytes {
			f.known[scaled.Constant()] = bounds
		}
		if bias != nil {
			shift = floats(b, elem, bias, int64(len(bias)))
		}
		return scaled, shift
	}, nil
}

// weights adds the constant w with each run of elements scaled for the channel
// of that run. A large one is computed only while it is saved.
func (a affine) weights(b edit.Builder, w *graph.Value, run int, channelOf func(run int) int) *graph.Value {
	if !a.scales() {
		return w
	}
	t := w.Constant()
	compute := func() (*tensorvalue.Value, error) {
		value, err := t.Value()
		if err != nil {
			return nil, err
		}
		factor := func(run int) float64 { return a.scale[channelOf(run)] }
		if t.Type() == tensorvalue.Float64 {
			return value, scaleRuns[float64](value, run, factor)
		}
		return value, scaleRuns[float32](value, run, factor)
	}
	if t.ByteSize() <= smallBytes {
		if value, err := compute(); err == nil {
			return b.Const(value)
		}
	}
	return b.Deferred(t.Type(), t.Shape(), compute)
}

func scaleRuns[T float32 | float64](value *tensorvalue.Value, run int, factor func(run int) float64) error {
	data, err := tensorvalue.Data[T](value)
	for start := 0; start < len(data); start += run {
		f := factor(start / run)
		for i, x := range data[start : start+run] {
			data[start+i] = T(float64(x) * f)
		}
	}
	return err
}

// fuseIntoBatchNorm returns a rule that changes results by rounding only.
func fuseIntoBatchNorm() *edit.Rule {
	f := newFuser(&Budget{Bytes: math.MaxInt64}) // a number for each channel costs nothing
	return &edit.Rule{
		Name: "fuse-into-batchnorm",
		Doc:  "fold a per-channel Add or Mul into the BatchNormalization before it",
		Ops:  affineOps,
		Rewrite: func(s edit.Site) error {
			e, n := s.Editor, s.Node
			norm, a, err := affineAfter(e, n, "BatchNormalization")
			if norm == nil {
				return err
			}
			own, err := batchNormAffine(e, norm, len(a.scale))
			elem := e.Elem(norm.Input(0))
			if err != nil || e.Elem(norm.Input(1)) != elem {
				return reportable(err)
			}
			// A runtime makes one factor and one term of the four parameters.
			if _, err := a.bias(elem, own.shift); err != nil || !spreadOf(own.scale).times(spreadOf(a.scale)).within(normal(elem)) {
				return errRange
			}
			shift, _ := numbers(norm.Input(2))
			fuse, err := f.plan(e, norm, a, shift, 1, func(channel int) int { return channel })
			if err != nil {
				return reportable(err)
			}
			scale, bias := fuse(s.Builder)
			return s.Replace(s.Like(norm, norm.Input(0), scale, bias, norm.Input(3), norm.Input(4)))
		},
	}
}
