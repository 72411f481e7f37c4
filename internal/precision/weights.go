package precision

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Outcome is what became of a constant that does not fit.
type Outcome int

// The outcomes.
const (
	// Unconverted stays in its type, and so do the nodes that read it.
	Unconverted Outcome = iota
	// Clamped has only numbers that stand in for infinity, as a mask does. They become the largest finite one.
	Clamped
	// Raised is one number that would vanish, as an epsilon does. It becomes the smallest one above zero.
	Raised
)

// A Misfit is a constant with numbers outside the range of the new type.
type Misfit struct {
	Name    string
	Count   int64   // of such numbers
	Extreme float32 // the farthest out
	Outcome Outcome
}

// standIn is the least magnitude that is taken to mean infinity.
const standIn = 1e9

// magnitudes returns the smallest and largest magnitudes of a 16-bit type.
func magnitudes(t tensorvalue.Type) (smallest, largest float32) {
	if t == tensorvalue.Float16 {
		return 0x1p-24, 65504
	}
	return 0x1p-133, 0x1.fep127
}

// measure finds the constants that do not fit.
func (c *conversion) measure() error {
	if !c.narrows() {
		return nil
	}
	for g := range c.e.Model.Graphs() {
		for v := range g.Values() {
			t := cmp.Or(denseConstant(v), v.Initializer())
			if n := v.Producer(); n.Is("ConstantOfShape") {
				t = ops.Fill(n)
			}
			// The default of an input need not have the input's type.
			if t == nil || !c.changes(v) || t.Type() != tensorvalue.Float32 && t.Type() != tensorvalue.BFloat16 {
				continue
			}
			if err := c.measureTensor(v, t); err != nil {
				return fmt.Errorf("tensor %q: %w", v.Name(), err)
			}
		}
	}
	return nil
}

func (c *conversion) measureTensor(v *graph.Value, t *graph.Tensor) error {
	smallest, largest := magnitudes(c.To)
	m := &meter{width: t.Type().Bits() / 8, limit: math.Float32bits(largest)}
	if _, err := t.WriteTo(m); err != nil {
		return err
	}
	misfit := &Misfit{Name: v.Name(), Count: m.beyond, Extreme: m.extreme}
	switch last := math.Abs(float64(m.last)); {
	case m.beyond > 0 && !m.meant:
		misfit.Outcome = Clamped
	case m.beyond == 0 && t.Len() == 1 && last > 0 && last <= float64(smallest)/2:
		misfit.Count, misfit.Extreme, misfit.Outcome = 1, m.last, Raised
	case m.beyond == 0:
		return nil
	}
	c.misfits[v.ID()] = misfit
	if misfit.Outcome == Unconverted {
		c.report.Misfits = append(c.report.Misfits, *misfit)
	}
	return nil
}

func (c *conversion) overflows(v *graph.Value) bool {
	return v != nil && c.misfits[v.ID()] != nil && c.misfits[v.ID()].Outcome == Unconverted
}

// A meter looks at float32 or bfloat16 elements as they stream by.
type meter struct {
	width   int
	limit   uint32 // the bits of the largest magnitude that fits
	partial []byte

	beyond        int64
	meant         bool // some number beyond the limit is no stand-in
	extreme, last float32
}

func (m *meter) Write(data []byte) (int, error) {
	const sign, infinity = 1 << 31, 0x7f800000
	size := len(data)
	if len(m.partial) > 0 {
		data = append(m.partial, data...)
	}
	var bits uint32
	for ; len(data) >= m.width; data = data[m.width:] {
		if m.width == 4 {
			bits = binary.LittleEndian.Uint32(data)
		} else {
			bits = uint32(binary.LittleEndian.Uint16(data)) << 16
		}
		if magnitude := bits &^ sign; magnitude > m.limit && magnitude < infinity {
			m.beyond++
			m.meant = m.meant || math.Float32frombits(magnitude) < standIn
			if magnitude > math.Float32bits(m.extreme)&^sign {
				m.extreme = math.Float32frombits(bits)
			}
		}
	}
	m.last, m.partial = math.Float32frombits(bits), slices.Clone(data)
	return size, nil
}

// converted returns t, which v holds, in the new type. It is computed when it is read.
func (c *conversion) converted(v *graph.Value, t *graph.Tensor) *graph.Tensor {
	c.report.Tensors++
	to, misfit := c.To, c.misfits[v.ID()]
	if misfit != nil && misfit.Outcome != Unconverted && !c.reported[*misfit] {
		c.reported[*misfit] = true
		c.report.Misfits = append(c.report.Misfits, *misfit)
	}
	return graph.DeferredTensor(to, t.Shape(), func() (*tensorvalue.Value, error) {
		if t.ByteSize() >= collectFrom {
			runtime.GC()
		}
		value, err := t.Value()
		if err == nil && misfit != nil {
			value, err = fitted(value, to, misfit.Outcome)
		}
		if err != nil {
			return nil, err
		}
		return value.Convert(to)
	})
}

// collectFrom is the size of a tensor whose predecessors must be freed first, or several would pile up.
const collectFrom = 4 << 20

// fitted brings the finite numbers of a misfit into the range of a type.
func fitted(value *tensorvalue.Value, to tensorvalue.Type, outcome Outcome) (*tensorvalue.Value, error) {
	value, err := value.Convert(tensorvalue.Float32)
	if err != nil {
		return nil, err
	}
	numbers, err := tensorvalue.Data[float32](value)
	smallest, largest := magnitudes(to)
	for i, x := range numbers {
		if outcome == Raised {
			numbers[i] = float32(math.Copysign(float64(smallest), float64(x)))
		} else if !math.IsInf(float64(x), 0) {
			numbers[i] = min(max(x, -largest), largest)
		}
	}
	return value, err
}
