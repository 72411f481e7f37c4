package fixedcache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// maxTableBytes bounds a table with an entry for each pair of positions.
const maxTableBytes = 256 << 20

// A table is what a positional value holds at each position. Each step may rule out a short way to store it.
type table struct {
	*layout
	isShape bool // it gives a Reshape or an Expand its target

	first, latest *tensorvalue.Value
	// rows holds each step's value, with keys padded to the context. With keys, it is kept only if no shorter form holds.
	rows      []byte
	keepsRows bool

	varies        bool // its elements are not the same at all steps and for all keys
	notByKey      bool // a key's element changes from step to step
	notByDistance bool // the element of the key that is so far behind changes
	growth        []int64
}

// tabulate computes, for every position, each positional value that the content reads.
func (p *Plan) tabulate(ctx context.Context, progress func(done, total int)) error {
	p.tables = map[*graph.Value]*table{}
	var values []*graph.Value
	for _, n := range p.nodes {
		for i, v := range n.Inputs() {
			if p.classOf(n) != content || p.class(v) != positional {
				continue
			}
			if p.tables[v] == nil {
				p.tables[v], values = &table{layout: p.layout(v)}, append(values, v)
			}
			p.tables[v].isShape = p.tables[v].isShape || isShapeOperand(n, i)
		}
	}
	if err := p.sweep(ctx, values, progress); err != nil {
		return err
	}
	if err := p.checkAngles(); err != nil {
		return err
	}
	values = slices.DeleteFunc(values, func(v *graph.Value) bool { return !p.tables[v].notByKey || !p.tables[v].notByDistance })
	for _, v := range values {
		t := p.tables[v]
		if size := int64(len(t.latest.Bytes())) * p.context; size > maxTableBytes {
			return optionf("%q depends on the positions of both query and key, and its table would be too large; choose a smaller context", v.Name())
		}
		t.keepsRows = true
	}
	if len(values) == 0 {
		return nil
	}
	return p.sweep(ctx, values, progress)
}

// checkAngles reports positions beyond the table of a fused rotation, which an accelerator would not.
func (p *Plan) checkAngles() error {
	for _, n := range p.nodes {
		if n.Op() != "RotaryEmbedding" || p.tables[ops.Operand(n, "position_ids")] == nil {
			continue
		}
		positions, _ := p.tables[ops.Operand(n, "position_ids")].latest.Int64s()
		if rows := p.layout(ops.Operand(n, "cos_cache")).dims[0]; slices.ContainsFunc(positions, func(at int64) bool { return at >= rows }) {
			return optionf("the model has only %d positions, so the context can be no larger; %s has no angles for more", rows, describe(n))
		}
	}
	return nil
}

func (p *Plan) sweep(ctx context.Context, values []*graph.Value, progress func(done, total int)) error {
	s := &stepper{Plan: p, constants: map[*graph.Value]*tensorvalue.Value{}, current: map[*graph.Value]*tensorvalue.Value{}}
	for past := range p.context {
		if err := ctx.Err(); err != nil {
			return err
		}
		progress(int(past), int(p.context))
		results, err := s.compute(past, values)
		for i := 0; err == nil && i < len(values); i++ {
			if err = p.tables[values[i]].add(results[i], past, p.context); err != nil {
				err = fmt.Errorf("%q %w", values[i].Name(), err)
			}
		}
		if err == nil {
			err = s.checkDemands()
		}
		if err != nil && past > probes[1].past {
			return optionf("the model has only %d positions, so the context can be no larger; after them, %w", past, err)
		} else if err != nil {
			return fmt.Errorf("with %d tokens cached, %w", past, err)
		}
	}
	return nil
}

func (s *stepper) checkDemands() error {
	for _, d := range s.demands {
		v := s.model.Graph().Value(d.output)
		if s.class(v) == content {
			return errors.New(d.otherwise)
		}
		holds, err := s.value(v)
		if err != nil {
			return err
		} else if holds.Len() != 1 || holds.At(0) != true {
			return errors.New(d.otherwise)
		}
	}
	return nil
}

// add takes the value with so many tokens cached.
func (t *table) add(value *tensorvalue.Value, past, context int64) error {
	if want := t.at(step{past, 1}); !slices.Equal(value.Shape(), want) {
		return fmt.Errorf("has the shape %v, not %v", value.Shape(), want)
	} else if t.pastAxis >= 0 || t.tokenAxis >= 0 && !t.hasPlainTokens() || value.Len() == 0 || value.Type().Bits() < 8 {
		return errors.New("cannot be put in a table")
	}
	if past == 0 {
		t.first, t.latest = value, value
	}
	if t.isShape && !t.growsEvenly(value, past) {
		return errors.New("is a shape that does not grow by one with each token")
	}
	if t.keyAxis < 0 {
		t.addRow(value, past)
	} else {
		t.addKeys(value, past, context)
	}
	t.latest = value
	return nil
}

// addRow begins to keep rows when the first one differs.
func (t *table) addRow(value *tensorvalue.Value, past int64) {
	if !t.varies && !bytes.Equal(value.Bytes(), t.first.Bytes()) {
		t.varies, t.rows = true, bytes.Repeat(t.first.Bytes(), int(past))
	}
	if t.varies {
		t.rows = append(t.rows, value.Bytes()...)
	}
}

// growsEvenly reports whether a shape changes by the same amount at each step, so that the probes have told the truth.
func (t *table) growsEvenly(value *tensorvalue.Value, past int64) bool {
	now, _ := value.Int64s()
	before, _ := t.latest.Int64s()
	growth := make([]int64, len(now))
	for i := range now {
		growth[i] = now[i] - before[i]
	}
	even := past < 2 || slices.Equal(growth, t.growth)
	t.growth = growth
	return even
}

// addKeys compares each line along the keys with that of the step before.
func (t *table) addKeys(value *tensorvalue.Value, past, context int64) {
	lines := int(ops.Product(t.dims[:t.keyAxis]))
	now, before := value.Bytes(), t.latest.Bytes()
	length := len(now) / lines
	entry := length / int(past+1)
	for i := range lines {
		line := now[i*length:][:length]
		if past > 0 {
			earlier := before[i*(length-entry):][:length-entry]
			t.notByKey = t.notByKey || !bytes.Equal(line[:length-entry], earlier)
			t.notByDistance = t.notByDistance || !bytes.Equal(line[entry:], earlier)
		}
		if t.keepsRows {
			t.rows = append(append(t.rows, line...), make([]byte, entry*int(context-past-1))...)
		}
	}
	t.varies = t.notByKey || t.notByDistance
}
