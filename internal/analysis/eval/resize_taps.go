package eval

import (
	"fmt"
	"math"

	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// A Tap is an index of an input, and its weight in one element of the result.
type Tap struct {
	Index  int64
	Weight float64
}

// ResizeTaps lists, for each element along one axis of a Resize that does not crop, what ONNX Runtime reads for it.
// That includes the neighbours of weight 0, through which an infinity still reaches the result.
func ResizeTaps(r ops.Resize, from, to int64, scale float32) ([][]Tap, error) {
	d := resizedDim{Resize: &r, from: from, to: to, scale: scale, end: 1}
	if scale == 1 {
		r.Coordinates = "asymmetric"
	} else if doubt := d.doubt(); doubt != "" {
		return nil, fmt.Errorf("runtimes disagree on %s", doubt)
	}
	rows := make([][]Tap, to)
	for i := range rows {
		rows[i] = d.allTaps(int64(i))
	}
	return rows, nil
}

func (d resizedDim) allTaps(index int64) (row []Tap) {
	weight, reach := d.filter()
	centre, total := d.within(index, 1), 0.0
	if d.Mode == "linear" && !d.Antialias {
		centre = d.within(index, 0)
	}
	for i := int64(math.Floor(centre-reach)) + 1; float64(i) <= centre+reach; i++ {
		t := Tap{min(max(i, 0), d.from-1), weight(math.Abs(float64(i) - centre))}
		if t.Index != i && d.ExcludeOutside {
			t.Weight = 0
		}
		total += t.Weight
		// Only the plain cubic kernel reads an edge more than once.
		if last := len(row) - 1; last >= 0 && row[last].Index == t.Index && (d.Mode == "linear" || d.Antialias) {
			row[last].Weight += t.Weight
		} else {
			row = append(row, t)
		}
	}
	for i := range row {
		row[i].Weight /= total
	}
	return row
}
