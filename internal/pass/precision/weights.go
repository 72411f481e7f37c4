package precision

import (
	"encoding/binary"
	"math"
	"runtime"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/model/tensors"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// An Outcome is what became of a constant that does not fit.
type Outcome int

// The outcomes.
const (
	// Unconverted stays in its type, and so do the nodes that depend on its scale.
	Unconverted Outcome = iota
	// Clamped is a mask, or a bound that is never reached. It becomes the largest finite number.
	Clamped
	// Raised is an epsilon that would vanish. It becomes the smallest number above zero.
	Raised
)

// A Misfit is a constant with numbers beyond the range of the new type, or with none but zero within it.
type Misfit struct {
	Name    string
	Count   int64   // of such numbers
	Extreme float32 // the farthest out
	Outcome Outcome
}

// maxTable is the most elements of a constant that is looked at for integers.
const maxTable = 1 << 12

// measure reads a constant. The misfit is nil if it fits.
func (a *analysis) measure(t *graph.Tensor) (e estimate, misfit *Misfit, err error) {
	var shape traits
	if len(slices.DeleteFunc(slices.Clone(t.Shape()), func(size int64) bool { return size == 1 })) >= 2 {
		shape = matrix
	}
	elem, m := t.Type(), newMeter(t.Type(), a.largest)
	switch {
	case t.Len() == 0:
		return estimate{}, nil, nil
	case elem.IsInteger() && t.Len() > maxTable || elem == tensorvalue.Bool:
		return a.integers(shape, spanOfType(elem)), nil, nil
	case !elem.IsFloat() && !elem.IsInteger():
		return ordinary(shape), nil, nil
	case t.Len() <= maxTable || elem == tensorvalue.Float64:
		numbers, err := tensors.Numbers(t)
		if err != nil {
			return e, nil, err
		}
		if elem.IsInteger() {
			return a.integers(shape, spanOf(numbers...)), nil, nil
		}
		if !slices.ContainsFunc(numbers, func(x float64) bool { return x != math.Trunc(x) }) {
			shape |= whole
		}
		for _, x := range numbers {
			m.add(math.Float32bits(float32(x)))
		}
	case elem == tensorvalue.Float32 || elem == tensorvalue.BFloat16:
		if _, err := t.WriteTo(m); err != nil {
			return e, nil, err
		}
	default:
		return ordinary(shape), nil, nil
	}
	e, misfit = m.result(a.format, t.Len())
	e.traits |= shape
	return e, misfit, nil
}

const signBit, infinityBits = 1 << 31, 0x7f800000

// A meter looks at float32 or bfloat16 elements as they stream by. It compares their bits, which is quicker.
type meter struct {
	width   int
	limit   uint32 // the largest magnitude that fits
	partial []byte

	low, high      int32  // magnitudes with a sign, and so in the order of the numbers
	greatest, less uint32 // of the finite magnitudes; and the least that is not zero, less one
	beyond, exact  int64  // finite numbers past the limit; zeros, infinities and NaNs
}

func newMeter(elem tensorvalue.Type, largest float64) *meter {
	return &meter{width: elem.Bits() / 8, limit: math.Float32bits(float32(largest)), low: infinityBits, high: -infinityBits, less: infinityBits - 1}
}

func (m *meter) add(bits uint32) {
	magnitude, negative := bits&^signBit, int32(bits)>>31
	signed := int32(magnitude) ^ negative - negative
	m.low, m.high, m.less = min(m.low, signed), max(m.high, signed), min(m.less, magnitude-1)
	if magnitude < infinityBits {
		m.greatest = max(m.greatest, magnitude)
	}
	if magnitude-1 >= m.limit { // zero wraps around
		m.addRare(magnitude)
	}
}

func (m *meter) addRare(magnitude uint32) {
	if magnitude == 0 || magnitude >= infinityBits {
		m.exact++
	} else {
		m.beyond++
	}
}

func (m *meter) Write(data []byte) (int, error) {
	size := len(data)
	if len(m.partial) > 0 {
		data = append(m.partial, data...)
	}
	for ; len(data) >= m.width; data = data[m.width:] {
		if m.width == 4 {
			m.add(binary.LittleEndian.Uint32(data))
		} else {
			m.add(uint32(binary.LittleEndian.Uint16(data)) << 16)
		}
	}
	m.partial = slices.Clone(data)
	return size, nil
}

// result tells what the meter has seen, in count elements.
func (m *meter) result(f format, count int64) (estimate, *Misfit) {
	number := func(signed int32) float64 {
		return math.Copysign(float64(math.Float32frombits(uint32(max(signed, -signed)))), float64(signed))
	}
	e, least := estimate{span: spanOf(number(m.low), number(m.high)), gain: number(int32(m.greatest))}, number(int32(m.less+1))
	sign := 1.0
	if e.high < e.gain || e.gain == -e.low {
		sign = -1
	}
	if least < f.normal {
		e.traits = floored
	}
	switch {
	case m.beyond > 0:
		e.traits |= large
		return e, &Misfit{Count: m.beyond, Extreme: float32(sign * e.gain)}
	case e.gain > 0 && e.gain < f.normal:
		e.traits = small
		return e, &Misfit{Count: count - m.exact, Extreme: float32(sign * least)}
	}
	return e, nil
}

// reportKept lists a constant that stays because it does not fit.
func (c *conversion) reportKept(v *graph.Value) {
	if misfit := c.misfits[v]; misfit != nil {
		c.report.Misfits = append(c.report.Misfits, *misfit)
	}
}

// outcome returns what the readers of a constant that take the new type need done to it.
func (c *conversion) outcome(v *graph.Value) Outcome {
	misfit := c.misfits[v]
	switch {
	case misfit == nil:
		return Unconverted
	case c.of(v).has(large):
		return Clamped
	case math.Abs(float64(misfit.Extreme)) <= c.least/2 && c.epsilons[v]:
		return Raised
	}
	return Unconverted
}

// converted returns t, which v holds, in the new type. It is computed when it is read.
func (c *conversion) converted(v *graph.Value, t *graph.Tensor) *graph.Tensor {
	c.report.Tensors++
	to, outcome := c.To, c.outcome(v)
	if outcome != Unconverted && c.misfits[v].Outcome != outcome {
		c.misfits[v].Outcome = outcome
		c.report.Misfits = append(c.report.Misfits, *c.misfits[v])
	}
	return graph.DeferredTensor(to, t.Shape(), func() (*tensorvalue.Value, error) {
		if t.ByteSize() >= collectFrom {
			runtime.GC()
		}
		value, err := t.Value()
		if err == nil && outcome != Unconverted {
			value, err = fitted(value, to, outcome)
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
	least, largest := float32(formatOf(to).least), float32(formatOf(to).largest)
	for i, x := range numbers {
		if outcome == Raised {
			numbers[i] = max(x, least)
		} else if !math.IsInf(float64(x), 0) {
			numbers[i] = min(max(x, -largest), largest)
		}
	}
	return value, err
}
