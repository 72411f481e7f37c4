package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// holds returns the truth of a condition. An omitted one holds.
func holds(condition *tensor) (bool, error) {
	if condition == nil {
		return true, nil
	}
	if condition.Type() != tensorvalue.Bool || condition.Len() != 1 {
		return false, fmt.Errorf("the condition is %v, but must be one bool", condition)
	}
	return values[bool](condition)[0], nil
}

func branch(c *call) error {
	taken, err := holds(c.in[0])
	if err != nil {
		return err
	}
	name := "else_branch"
	if taken {
		name = "then_branch"
	}
	return c.emitAll(c.runAttribute(name, nil, len(c.node.Outputs())))
}

func loop(c *call) error {
	trips, tripsErr := scalar[int64](c, 0, math.MaxInt64)
	going, err := holds(c.input(1))
	if err = errors.Join(err, tripsErr); err != nil {
		return err
	}
	state, count := c.in[min(len(c.in), 2):], len(c.node.Outputs())
	if len(state) > count {
		return errors.New("it has fewer outputs than carried values")
	}
	if body := c.node.Attr("body").Graph(); body == nil || slices.ContainsFunc(body.Inputs()[:min(2, len(body.Inputs()))], declaresDims) {
		return declinef("runtimes disagree on an iteration number or condition that is not a scalar")
	}
	var history [][]*tensor
	for i := int64(0); i < trips && going; i++ {
		inputs := append([]*tensor{tensorvalue.Scalar(i), tensorvalue.Scalar(true)}, state...)
		results, err := c.runAttribute("body", inputs, 1+count)
		if err != nil {
			return err
		}
		if going, err = holds(results[0]); err != nil {
			return err
		}
		if !going && c.input(1) == nil {
			return declinef("runtimes disagree on whether the body can end a loop that has no condition")
		}
		state, history = results[1:][:len(state)], append(history, results[1+len(state):])
	}
	return c.emitHistory(state, history, nil, nil)
}

func declaresDims(v *graph.Value) bool { return len(v.Type().Shape) > 0 }

func scan(c *call) error {
	if ops.Version(c.node) < 9 {
		return declinef("the batched form of opset 8")
	}
	count := c.int("num_scan_inputs")
	if count < 1 || count > length(c.in) || length(c.in)-count > length(c.node.Outputs()) {
		return errors.New("num_scan_inputs does not suit the inputs and outputs")
	}
	state, scanned := c.in[:length(c.in)-count], c.in[length(c.in)-count:]
	steps, err := scanSteps(c, scanned)
	if err != nil {
		return err
	}
	var history [][]*tensor
	for _, step := range steps {
		results, err := c.runAttribute("body", slices.Concat(state, step), len(c.node.Outputs()))
		if err != nil {
			return err
		}
		state, history = results[:len(state)], append(history, results[len(state):])
	}
	return c.emitHistory(state, history, c.ints("scan_output_axes"), c.ints("scan_output_directions"))
}

// entry returns an element of a list that is zero where it is too short.
func entry(list []int64, i int) int64 {
	if i < len(list) {
		return list[i]
	}
	return 0
}

// scanSteps cuts the scanned inputs into the slices that each step gets.
func scanSteps(c *call, scanned []*tensor) (steps [][]*tensor, err error) {
	for i, x := range scanned {
		axis, ok := ops.Axis(entry(c.ints("scan_input_axes"), i), x.Rank())
		if !ok || i > 0 && x.Shape()[axis] != length(steps) {
			return nil, errors.New("the scanned axes are out of range, or differ in length")
		}
		parts, err := c.unstacked(x, axis)
		if err != nil {
			return nil, err
		}
		if entry(c.ints("scan_input_directions"), i) != 0 {
			slices.Reverse(parts)
		}
		if i == 0 {
			steps = make([][]*tensor, len(parts))
		}
		for t, part := range parts {
			steps[t] = append(steps[t], part)
		}
	}
	return steps, nil
}

// unstacked returns the slices of x along an axis, without that axis.
func (c *call) unstacked(x *tensor, axis int) (parts []*tensor, err error) {
	if err := c.spend(x.Shape()[axis], nodeSteps); err != nil {
		return nil, err
	}
	shape := slices.Delete(slices.Clone(x.Shape()), axis, axis+1)
	parts = make([]*tensor, x.Shape()[axis])
	wide := unpack(x)
	for i := range parts {
		if parts[i], err = reshaped(shape)(c.take(wide, axis, []int64{int64(i)}, nil)); err != nil {
			return nil, err
		}
		if wide != x {
			parts[i], _ = parts[i].Convert(x.Type()) // any number converts
		}
	}
	return parts, nil
}

// stacked joins equal tensors along a new axis. The result is unpacked.
func (c *call) stacked(parts []*tensor, writtenAxis int64) (*tensor, error) {
	axis, ok := ops.Axis(writtenAxis, parts[0].Rank()+1)
	if !ok {
		return nil, fmt.Errorf("axis %d is out of range", writtenAxis)
	}
	shape, widened := slices.Insert(slices.Clone(parts[0].Shape()), axis, 1), make([]*tensor, len(parts))
	for i, part := range parts {
		if part.Type() != parts[0].Type() || !slices.Equal(part.Shape(), parts[0].Shape()) {
			return nil, errors.New("a scan output changes its type or shape")
		}
		widened[i], _ = unpack(part).Reshape(shape) // the count stays
	}
	return c.joined(widened, axis)
}

// emitHistory adds the outputs of a Loop or Scan: its final state, then what it gave at each step, stacked.
func (c *call) emitHistory(state []*tensor, history [][]*tensor, axes, directions []int64) error {
	c.emitEach(state...)
	for i := range len(c.node.Outputs()) - len(state) {
		if len(history) == 0 {
			return declinef("without a step, the scan outputs have no agreed shape")
		}
		var parts []*tensor
		for _, step := range history {
			parts = append(parts, step[i])
		}
		if entry(directions, i) != 0 {
			slices.Reverse(parts)
		}
		c.elem = parts[0].Type()
		if err := c.emit(c.stacked(parts, entry(axes, i))); err != nil {
			return err
		}
	}
	return nil
}
