package cli

import (
	"fmt"
	"strings"

	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// showTensors shows the result of a look-up, which is one tensor unless an
// attribute holds a list of them.
func (a *app) showTensors(path string, tensors []*summary.Tensor, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if !a.json() {
		for _, t := range tensors {
			a.printTensor(t)
		}
	}
	if len(tensors) == 1 {
		return a.writeJSON(struct {
			header
			*summary.Tensor
		}{newHeader(path), tensors[0]})
	}
	return a.writeJSON(struct {
		header
		Type   string            `json:"type"`
		Shape  []int             `json:"shape"`
		Values []*summary.Tensor `json:"values"`
	}{newHeader(path), "tensors", []int{len(tensors)}, tensors})
}

func (a *app) printTensor(t *summary.Tensor) {
	const whole, edge = 64, 6
	count := t.Values.Len()
	a.out.Printf("%s  %s%s\n", console.Bold(t.Name), t.Type, strings.ReplaceAll(fmt.Sprint(t.Shape), " ", ","))
	a.summaryLine("Stored in", t.Location)
	if count <= whole {
		a.printElements(t)
		return
	}
	a.summaryLine("Elements", console.Number(count))
	if s, ok := t.Values.Statistics(); ok {
		a.printStatistics(s, count)
	}
	a.out.Printf("  %-11s%s\n", "First", t.Values.Join(0, edge))
	a.out.Printf("  %-11s%s\n", "Last", t.Values.Join(count-edge, count))
	a.out.Printf("%s\n", console.Faint("--format json gives every value."))
}

// printElements writes a line for each run along the last axis.
func (a *app) printElements(t *summary.Tensor) {
	count := t.Values.Len()
	row := count
	if rank := len(t.Shape); rank > 0 && t.Shape[rank-1] > 1 {
		row = int(t.Shape[rank-1])
	}
	for from := 0; from < count; from += row {
		a.out.Printf("  %s\n", t.Values.Join(from, from+row))
	}
}

func (a *app) printStatistics(s summary.Statistics, count int) {
	if s.Finite > 0 {
		a.summaryLine("Range", s.Min+" to "+s.Max)
		a.summaryLine("Mean", fmt.Sprintf("%.6g, standard deviation %.6g", s.Mean, s.Deviation))
	}
	a.summaryLine("Zeros", fmt.Sprintf("%s (%s)", console.Number(s.Zeros), console.Percent(float64(s.Zeros)/float64(count))))
	if s.Finite < count {
		a.summaryLine("Not finite", fmt.Sprintf("%s NaN, %s infinite", console.Number(s.NaNs), console.Number(s.Infinites)))
	}
}
