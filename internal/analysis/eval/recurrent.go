package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// The inputs that RNN, GRU and LSTM share. The cell state and the peepholes are LSTM's alone.
const (
	inputWeights = 1 + iota
	recurrenceWeights
	biases
	sequenceLengths
	initialHidden
	initialCell
	peepholes
)

// A cell is the weights of one direction, and the state of one sequence.
type cell struct {
	size                      int64
	w, r, wBias, rBias, peeps []float64
	hidden, memory            []float64
	resetAfter                bool // GRU's linear_before_reset
}

// gate returns one gate's share of an affine map of x.
func (s *cell) gate(index int64, weights, bias, x []float64) []float64 {
	out := slices.Clone(bias[index*s.size:][:s.size])
	for i := range out {
		for j, weight := range weights[(index*s.size+int64(i))*length(x):][:len(x)] {
			out[i] += weight * x[j]
		}
	}
	return out
}

// sum returns what a gate gets from the input x and the hidden state h together.
func (s *cell) sum(index int64, x, h []float64) []float64 {
	out := s.gate(index, s.w, s.wBias, x)
	addScaled(out, s.gate(index, s.r, s.rBias, h), 1)
	return out
}

func stepRNN(s *cell, x []float64) {
	for i, total := range s.sum(0, x, s.hidden) {
		s.hidden[i] = math.Tanh(total)
	}
}

func stepGRU(s *cell, x []float64) {
	update, reset := s.sum(0, x, s.hidden), s.sum(1, x, s.hidden)
	applyReset := func(h []float64) []float64 {
		for i := range h {
			h[i] *= sigmoid(reset[i])
		}
		return h
	}
	var candidate []float64
	if s.resetAfter {
		candidate = s.gate(2, s.w, s.wBias, x)
		addScaled(candidate, applyReset(s.gate(2, s.r, s.rBias, s.hidden)), 1)
	} else {
		candidate = s.sum(2, x, applyReset(slices.Clone(s.hidden)))
	}
	for i := range s.hidden {
		keep := sigmoid(update[i])
		s.hidden[i] = keep*s.hidden[i] + (1-keep)*math.Tanh(candidate[i])
	}
}

func stepLSTM(s *cell, x []float64) {
	in, out, forget, candidate := s.sum(0, x, s.hidden), s.sum(1, x, s.hidden), s.sum(2, x, s.hidden), s.sum(3, x, s.hidden)
	for i := range s.size {
		old := s.memory[i]
		s.memory[i] = sigmoid(forget[i]+s.peeps[2*s.size+i]*old)*old + sigmoid(in[i]+s.peeps[i]*old)*math.Tanh(candidate[i])
		s.hidden[i] = sigmoid(out[i]+s.peeps[s.size+i]*s.memory[i]) * math.Tanh(s.memory[i])
	}
}

// A recurrence holds the sizes of an RNN, GRU or LSTM, and its operands with time as the first dim.
type recurrence struct {
	steps, batch, features, directions, size int64
	operands                                 [peepholes + 1][]float64 // zeros where omitted
}

func recurrenceOf(c *call, gates int64) (*recurrence, error) {
	if ops.Has(c.node, "activations") || ops.Has(c.node, "clip") || c.flag("input_forget") || ops.Version(c.node) < 7 {
		return nil, declinef("only the default activations, without clipping, are known")
	}
	r := &recurrence{directions: 1, size: c.int("hidden_size")}
	if c.string("direction") == "bidirectional" {
		r.directions = 2
	}
	if c.rank() != 3 || c.in[0].Len() == 0 || r.size < 1 || r.size > math.MaxInt32 {
		return nil, errors.New("it needs an input of rank 3 that is not empty, and a hidden_size")
	}
	x, err := timeFirst(c, c.in[0])
	if err != nil {
		return nil, err
	}
	r.steps, r.batch, r.features = x.Shape()[0], x.Shape()[1], x.Shape()[2]
	state, width := []int64{r.directions, r.batch, r.size}, gates*r.size
	for i, shape := range [][]int64{
		x.Shape(), {r.directions, width, r.features}, {r.directions, width, r.size}, {r.directions, 2 * width},
		{r.batch}, state, state, {r.directions, 3 * r.size},
	} {
		v := c.input(i)
		if v == nil {
			v, err = c.zeros(c.elem, shape)
		} else if i == 0 || i == initialHidden || i == initialCell {
			v, err = timeFirst(c, v)
		}
		if err != nil || !slices.Equal(v.Shape(), shape) {
			return nil, errors.Join(err, fmt.Errorf("input %d does not suit the input and hidden_size", i))
		}
		r.operands[i] = values[float64](v)
	}
	return r, c.spend(r.steps, r.batch, r.directions, width, r.features+r.size)
}

// timeFirst swaps the first two dims of an input or state if the layout puts the batch first.
func timeFirst(c *call, v *tensor) (*tensor, error) {
	if !c.flag("layout") || v.Rank() != 3 {
		return v, nil
	}
	return c.transposed(v, 1, 0, 2)
}

// part returns the i-th of count equal parts of an operand.
func (r *recurrence) part(operand int, i, count int64) []float64 {
	size := length(r.operands[operand]) / count
	return r.operands[operand][i*size:][:size]
}

func (r *recurrence) cell(direction, sequence int64) *cell {
	state, states := direction*r.batch+sequence, r.directions*r.batch
	return &cell{
		size:   r.size,
		w:      r.part(inputWeights, direction, r.directions),
		r:      r.part(recurrenceWeights, direction, r.directions),
		wBias:  r.part(biases, 2*direction, 2*r.directions),
		rBias:  r.part(biases, 2*direction+1, 2*r.directions),
		peeps:  r.part(peepholes, direction, r.directions),
		hidden: slices.Clone(r.part(initialHidden, state, states)),
		memory: slices.Clone(r.part(initialCell, state, states)),
	}
}

// recurrent makes the kernel of a network with the given number of gates.
func recurrent(gates int64, step func(*cell, []float64)) kernel {
	return func(c *call) error {
		r, err := recurrenceOf(c, gates)
		if err != nil {
			return err
		}
		shape := []int64{r.steps, r.directions, r.batch, r.size}
		all, y, allErr := allocate[float64](c, shape)
		last, h, lastErr := allocate[float64](c, shape[1:])
		memory, m, err := allocate[float64](c, shape[1:])
		if err = errors.Join(err, allErr, lastErr); err != nil {
			return err
		}
		for state := range r.directions * r.batch {
			direction, sequence, steps := state/r.batch, state%r.batch, r.steps
			if c.input(sequenceLengths) != nil {
				if steps = int64(r.operands[sequenceLengths][sequence]); steps < 1 || steps > r.steps {
					return declinef("a sequence of length %d", steps)
				}
			}
			s := r.cell(direction, sequence)
			s.resetAfter = c.flag("linear_before_reset")
			for t := range steps {
				if direction == 1 || c.string("direction") == "reverse" {
					t = steps - 1 - t
				}
				step(s, r.part(0, t*r.batch+sequence, r.steps*r.batch))
				copy(y[(t*r.directions*r.batch+state)*r.size:], s.hidden)
			}
			copy(h[state*r.size:], s.hidden)
			copy(m[state*r.size:], s.memory)
		}
		order := []int{0, 1, 2, 3}
		if c.flag("layout") {
			order = []int{2, 0, 1, 3}
		}
		return errors.Join(c.emit(c.transposed(all, order...)), c.emit(timeFirst(c, last)), c.emit(timeFirst(c, memory)))
	}
}
