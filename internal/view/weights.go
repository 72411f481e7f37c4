package view

import (
	"fmt"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/summary"
	"github.com/onnxtool/onnxtool/internal/base/console"
)

// A weight is a tensor that is too long to show, with the number of its value.
type weight struct {
	*graph.Tensor
	value int
}

// describeWeights reads as many weights as leave a large model's page quick to write.
func (c *catalog) describeWeights() {
	const total, largest, alwaysRead, readers = 64 << 20, 16 << 20, 4 << 10, 3 // all but the last in elements
	queue := make(chan weight)
	var running sync.WaitGroup
	for range readers {
		running.Go(func() {
			for w := range queue {
				c.values[w.value].Statistics, c.values[w.value].Histogram = describeWeight(w.Tensor)
			}
		})
	}
	left := int64(total)
	for _, w := range c.weights {
		if w.Len() > max(alwaysRead, min(largest, left)) {
			c.values[w.value].Statistics = []fact{{"Not read", "too large for a page; see onnxtool inspect --tensor"}}
			continue
		}
		left -= w.Len()
		queue <- w
	}
	close(queue)
	running.Wait()
}

func describeWeight(t *graph.Tensor) ([]fact, *histogram) {
	const bins = 32
	value, err := t.Value()
	if err != nil {
		// The rest of the message may hold a path, and pages are passed on.
		problem, _, _ := strings.Cut(err.Error(), ":")
		return []fact{{"Not read", label(problem, longestText)}}, nil
	}
	s, counts, ok := summary.Values{Value: value}.Distribution(bins)
	if !ok {
		return nil, nil
	}
	var list []fact
	if s.Finite > 0 {
		list = []fact{{"Range", s.Min + " to " + s.Max}, {"Mean", fmt.Sprintf("%.4g ± %.4g", s.Mean, s.Deviation)}}
	}
	list = append(list, fact{"Zeros", console.Percent(float64(s.Zeros) / float64(value.Len()))})
	if s.Finite < value.Len() {
		list = append(list, fact{"Not finite", console.Number(s.NaNs) + " NaN, " + console.Number(s.Infinites) + " infinite"})
	}
	if counts == nil {
		return list, nil
	}
	return list, &histogram{counts, s.Min, s.Max}
}
