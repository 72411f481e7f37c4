// Package score says which part of an output counts when a quantized model is judged.
package score

import (
	"maps"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/live"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// Counted returns a float output as rows, without those of padded positions, which nobody reads. Logits are
// centred, since an offset that is common to a row is no signal. Other outputs are returned as they are.
func Counted(name string, output *tensorvalue.Value, inputs live.Tensors) (*tensorvalue.Value, error) {
	shape := output.Shape()
	if !output.Type().IsFloat() || output.Len() == 0 || len(shape) < 2 || len(shape) > 3 {
		return output, nil
	}
	width := shape[len(shape)-1]
	kept, centred := keptRows(shape, inputs), width > 1 && strings.Contains(strings.ToLower(name), "logit")
	if kept == nil && !centred {
		return output, nil
	}
	numbers, err := Floats(output)
	if err != nil {
		return nil, err
	}
	counted := make([]float32, 0, len(numbers))
	for i := range len(numbers) / int(width) {
		if kept == nil || kept[i] != 0 {
			if counted = append(counted, numbers[i*int(width):][:width]...); centred {
				centre(counted[len(counted)-int(width):])
			}
		}
	}
	return tensorvalue.New([]int64{int64(len(counted)) / width, width}, counted)
}

// Floats returns the elements of a tensor of numbers, which must not be changed.
func Floats(v *tensorvalue.Value) (numbers []float32, err error) {
	if v.Type() != tensorvalue.Float32 {
		if v, err = v.Convert(tensorvalue.Float32); err != nil {
			return nil, err
		}
	}
	return tensorvalue.Data[float32](v)
}

// keptRows returns the attention mask that has a 0 or 1 for each row of an output, or nil.
func keptRows(shape []int64, inputs live.Tensors) []float64 {
	return maskOf(inputs, func(mask []int64) bool { return len(shape) == 3 && slices.Equal(mask, shape[:2]) })
}

// Unpadded lists those of so many rows that are no padding. It is nil unless an attention mask has an element for each.
func Unpadded(rows int, inputs live.Tensors) (kept []int) {
	for i, x := range maskOf(inputs, func(mask []int64) bool { return len(mask) == 2 && mask[0]*mask[1] == int64(rows) }) {
		if x != 0 {
			kept = append(kept, i)
		}
	}
	return kept
}

func maskOf(inputs live.Tensors, fits func(shape []int64) bool) []float64 {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		mask := inputs[name]
		if !strings.HasPrefix(strings.ToLower(name), "attention_mask") || !fits(mask.Shape()) {
			continue
		}
		numbers, err := mask.Float64s()
		if err == nil && slices.Contains(numbers, 1) && !slices.ContainsFunc(numbers, func(x float64) bool { return x != 0 && x != 1 }) {
			return numbers
		}
	}
	return nil
}

func centre(row []float32) {
	const masked = -1e4
	sum, count := 0.0, 0
	for _, x := range row {
		if x > masked {
			sum, count = sum+float64(x), count+1
		}
	}
	mean := float32(sum / float64(max(count, 1)))
	for i := range row {
		row[i] -= mean
	}
}
