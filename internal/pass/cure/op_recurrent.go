package cure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/internal/pass/opset"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

func recurrentCures() []*Cure {
	unroll := operator("unroll-recurrence", "write out each step of a recurrent layer", "RNN GRU LSTM", unrollRecurrence,
		lacking(reason.Attribute, reason.ConstantInput, reason.InputValue, reason.Arity, reason.Context, "short-sequence", "lstm-input-forget")...)
	unroll.Suits = func(n *graph.Node) bool { return n.Is(unroll.Ops...) }
	return []*Cure{
		operator("sequence-first", "transpose around a recurrent layer that has its batch first", "RNN GRU LSTM", lowered(opset.BatchFirst), reason.Attribute),
		unroll,
		operator("lstm-in-floats", "write a dynamically quantized LSTM as a plain one", "com.microsoft::DynamicQuantizeLSTM", lstmInFloats, lacking()...).
			within("inputs and states are no longer rounded to 8 bits, which moved each by up to 1/510 of its tensor's range"),
	}
}

// The inputs of a recurrent layer.
const (
	recurrentX = iota
	recurrentW
	recurrentR
	recurrentBias
	recurrentLengths
	recurrentHidden
	recurrentCell
	recurrentPeepholes
	recurrentInputs
)

func lstmInFloats(s site) error {
	inputs := slices.Clone(s.Node.Inputs()[:recurrentInputs])
	for i := range 2 { // [directions, size, gates], with a scale for each direction or each gate row
		parameter := func(j int) *graph.Value {
			return s.Cast(s.Reshape(s.In(recurrentInputs+2*i+j), 0, 1, -1), tensorvalue.Float32)
		}
		weights := s.Op("Mul", s.Op("Sub", s.Cast(inputs[recurrentW+i], tensorvalue.Float32), parameter(1)), parameter(0))
		inputs[recurrentW+i] = s.Transpose(weights, 0, 2, 1)
	}
	return s.Replace(s.Except().Multi("LSTM", len(s.Node.Outputs()), inputs...)...)
}

// A recurrence is one direction of a layer. Its values are matrices with a row for each sequence.
type recurrence struct {
	site
	direction, width int64
	activations      []string
	// weights holds R, transposed, and bias its bias or nil.
	weights, bias *graph.Value
	hidden, cell  *graph.Value
}

func unrollRecurrence(s site) error {
	steps, fixed := s.Size(s.In(recurrentX), 0)
	width, fixedWidth := s.Size(s.In(recurrentR), 2)
	switch {
	case s.Int("layout") != 0:
		return nil
	case !fixed || !fixedWidth || s.Rank() != 3:
		return ErrNotFixed
	case steps > maxSteps:
		return errTooLarge
	}
	backwards := []bool{s.Text("direction") == "reverse"}
	if s.Text("direction") == "bidirectional" {
		backwards = append(backwards, true)
	}
	var results [3][]*graph.Value
	for direction, reverse := range backwards {
		r := &recurrence{site: s, direction: int64(direction), width: width}
		if err := r.chooseActivations(); err != nil {
			return err
		}
		results[0] = append(results[0], s.Unsqueeze(r.run(steps, reverse), 1))
		for i, state := range []*graph.Value{r.hidden, r.cell} {
			results[1+i] = append(results[1+i], s.Unsqueeze(r.while(0, state, s.Number(state, 0)), 0))
		}
	}
	return s.Replace(s.Concat(1, results[0]...), s.Concat(0, results[1]...), s.Concat(0, results[2]...))
}

func (r *recurrence) chooseActivations() error {
	r.activations = map[string][]string{"RNN": {"Tanh"}, "GRU": {"Sigmoid", "Tanh"}, "LSTM": {"Sigmoid", "Tanh", "Tanh"}}[r.Node.Op()]
	given, plain := ops.Strings(r.Node, "activations"), []string{"Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"}
	for i := range r.activations {
		at := int(r.direction)*len(r.activations) + i
		if at >= len(given) {
			break
		}
		known := slices.IndexFunc(plain, func(op string) bool { return strings.EqualFold(op, given[at]) })
		if known < 0 {
			return fmt.Errorf("its activation %q has parameters", given[at])
		}
		r.activations[i] = plain[known]
	}
	return nil
}

// own returns this direction's part of an input, or nil.
func (r *recurrence) own(input int) *graph.Value {
	if r.In(input) == nil {
		return nil
	}
	return r.Squeeze(r.Cut(r.In(input), 0, r.direction, r.direction+1), 0)
}

// run takes all the steps, and returns their results in the order of the input.
func (r *recurrence) run(steps int64, reverse bool) *graph.Value {
	x := r.In(recurrentX)
	projected := r.Op("MatMul", x, r.Transpose(r.own(recurrentW), 1, 0))
	r.weights = r.Transpose(r.own(recurrentR), 1, 0)
	if bias := r.own(recurrentBias); bias != nil {
		halves := r.Reshape(bias, 2, -1)
		projected, r.bias = r.Op("Add", projected, r.Cut(halves, 0, 0, 1)), r.Reshape(r.Cut(halves, 0, 1, 2), -1)
	}
	zeros := r.Op("Expand", r.Number(x, 0), r.Concat(0, r.DimsFrom(x, 1, 2), r.Ints(r.width)))
	r.hidden, r.cell = cmp.Or(r.own(recurrentHidden), zeros), cmp.Or(r.own(recurrentCell), zeros)
	results := make([]*graph.Value, steps)
	for t := range steps {
		if reverse {
			t = steps - 1 - t
		}
		hidden, cell := r.step(r.Squeeze(r.Cut(projected, 0, t, t+1), 0))
		results[t] = r.Unsqueeze(r.while(t, hidden, zeros), 0)
		r.hidden, r.cell = r.while(t, hidden, r.hidden), r.while(t, cell, r.cell)
	}
	return r.Concat(0, results...)
}

// while chooses the first value for the sequences that have a step t.
func (r *recurrence) while(t int64, running, ended *graph.Value) *graph.Value {
	lengths := r.In(recurrentLengths)
	if known, _ := r.Editor.Facts.Ints(lengths); lengths == nil || len(known) > 0 && slices.Min(known) > t {
		return running
	}
	return r.Op("Where", r.By("Greater", r.Unsqueeze(lengths, 1), float64(t)), running, ended)
}

// gate returns the columns of one gate, or nil if x is.
func (r *recurrence) gate(x *graph.Value, i int64) *graph.Value {
	if x == nil {
		return nil
	}
	return r.Cut(x, r.Editor.Rank(x)-1, i*r.width, (i+1)*r.width)
}

// activate applies one of the activations to a sum of the terms that are not nil.
func (r *recurrence) activate(which int, terms ...*graph.Value) *graph.Value {
	sum := r.Chain("Add", terms...)
	if ops.Has(r.Node, "clip") {
		sum = r.Clip(sum, -r.Float("clip"), r.Float("clip"))
	}
	return r.Op(r.activations[which], sum)
}

func (r *recurrence) step(x *graph.Value) (hidden, cell *graph.Value) {
	fed := r.Chain("Add", r.Op("MatMul", r.hidden, r.weights), r.bias)
	switch r.Node.Op() {
	case "RNN":
		return r.activate(0, x, fed), r.cell
	case "LSTM":
		return r.stepLSTM(r.Op("Add", x, fed))
	}
	update, reset := r.activate(0, r.gate(x, 0), r.gate(fed, 0)), r.activate(0, r.gate(x, 1), r.gate(fed, 1))
	recalled := r.Op("Mul", reset, r.gate(fed, 2))
	if r.Int("linear_before_reset") == 0 {
		recalled = r.Chain("Add", r.Op("MatMul", r.Op("Mul", reset, r.hidden), r.gate(r.weights, 2)), r.gate(r.bias, 2))
	}
	fresh := r.activate(1, r.gate(x, 2), recalled)
	return r.Op("Add", fresh, r.Op("Mul", update, r.Op("Sub", r.hidden, fresh))), r.cell
}

func (r *recurrence) stepLSTM(sums *graph.Value) (hidden, cell *graph.Value) {
	const input, output, forget, candidate = 0, 1, 2, 3
	open := func(gate int64, seen *graph.Value) *graph.Value {
		if r.In(recurrentPeepholes) == nil {
			return r.activate(0, r.gate(sums, gate))
		}
		return r.activate(0, r.gate(sums, gate), r.Op("Mul", seen, r.gate(r.own(recurrentPeepholes), gate)))
	}
	admitted, kept := open(input, r.cell), open(forget, r.cell)
	if r.Int("input_forget") != 0 {
		kept = r.Op("Sub", r.Number(sums, 1), admitted)
	}
	cell = r.Op("Add", r.Op("Mul", kept, r.cell), r.Op("Mul", admitted, r.activate(1, r.gate(sums, candidate))))
	return r.Op("Mul", open(output, cell), r.Op(r.activations[2], cell)), cell
}
