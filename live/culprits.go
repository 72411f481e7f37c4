package live

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/onnxtool/onnxtool/diff"
	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
	"github.com/onnxtool/onnxtool/internal/runtime/session"
	"github.com/onnxtool/onnxtool/live/internal/culprit"
)

const (
	// runsPerSample is what ranking may add to the two runs that compare a sample.
	runsPerSample = 8
	// Only the worst samples are examined. They get the runs of the others, up to mostRuns each.
	mostExhibits, mostRuns = 3, 16
	// leastShare is what a value must cause to be listed as a culprit.
	leastShare = 0.001
	// Outputs that pass have nothing to explain if their relative squared error is that of float32.
	// Nor is it worth the time if it is that of healthy float16, unless quantization offers a choice of what to mend.
	harmless, healthy = 1e-10, 1e-4
)

// An exhibit is a sample that is kept to be examined.
type exhibit struct {
	culprit.Sample
	label   string
	differs bool    // beyond the tolerance
	squares float64 // the outputs' relative squared error
}

// exhibits are the worst samples so far, the worst first.
type exhibits struct {
	worst []exhibit
	seen  int
}

// keep offers a sample for examination.
func (c *comparer) keep(label string, sample culprit.Sample, differs bool) {
	if !c.options.Locate && !c.options.Rank {
		return
	}
	most := 1
	if c.options.Rank && c.options.Samples != nil && len(c.providers) == 0 {
		most = mostExhibits
	}
	e := &c.exhibits
	e.seen++
	e.worst = append(e.worst, exhibit{sample, label, differs, sample.Error(c.comparedOutputs())})
	slices.SortStableFunc(e.worst, func(x, y exhibit) int {
		if x.differs != y.differs && x.differs {
			return -1
		} else if x.differs != y.differs {
			return 1
		}
		return cmp.Compare(y.squares, x.squares)
	})
	e.worst = slices.Delete(e.worst, min(most, len(e.worst)), len(e.worst))
}

func (c *comparer) comparedOutputs() (pairs []culprit.Pair) {
	for _, p := range c.outputs {
		if !c.seeds.excuse(p) {
			pairs = append(pairs, culprit.Pair{A: p.a, B: p.b})
		}
	}
	return pairs
}

// explain fills in where the difference begins, and the culprits.
func (c *comparer) explain(ctx context.Context, result *Comparison) error {
	failed := slices.IndexFunc(result.Outputs, func(d Difference) bool { return !d.Equal && d.A != nil && d.B != nil })
	locate := c.options.Locate && failed >= 0
	if locate {
		result.First = new(result.Outputs[failed])
	}
	if c.options.Rank {
		result.Culprits = []diff.Culprit{}
	}
	floor := harmless
	if !result.Equal() {
		floor = 0
	} else if !c.options.RankAlways && (c.tolerance.relative < quantized || len(c.providers) > 0) {
		floor = healthy
	}
	worst := slices.DeleteFunc(c.exhibits.worst, func(e exhibit) bool { return e.squares <= floor })
	if len(worst) == 0 || !locate && !c.options.Rank {
		return nil
	}
	runs := culprit.SurveyRuns + 2
	if c.options.Rank {
		runs = min(runsPerSample*c.exhibits.seen/len(worst), mostRuns)
	}
	models, measured := c.suspects(), map[*graph.Value]Difference{}
	var sum ranking
	for i, e := range worst {
		models.Step = func(done, total int) {
			c.options.Progress.Report("looking for culprits", i*total+done, len(worst)*total)
		}
		if models.Observe = nil; locate && i == 0 {
			models.Observe = func(p culprit.Pair, want, got ort.Value) {
				d := c.tolerance.difference(want, got)
				d.A, d.B, d.Trial = p.A, p.B, e.label
				measured[p.A] = d
			}
		}
		findings, err := culprit.Examine(ctx, models, e.Sample, runs)
		if session.IsRefusal(err) {
			result.Unranked = err.Error() // a provider need not be able to show its values
			return nil
		} else if err != nil {
			return err
		}
		if models.Observe != nil {
			result.First = firstDivergence(result.Outputs[failed], findings, measured)
		}
		sum.add(findings, e.squares)
	}
	if c.options.Rank {
		result.Values, result.Culprits = sum.lists()
	}
	return nil
}

// suspects describes the two models to package culprit.
func (c *comparer) suspects() culprit.Models {
	return culprit.Models{
		A: c.a, B: c.b, Outputs: c.comparedOutputs(), Counterpart: c.options.Counterpart, Fused: c.fused(),
		Loose:   func(v *graph.Value) bool { return c.seeds.looseB[v] },
		Scratch: c.runtime.session.TempDir(),
		Load: func(ctx context.Context, m *graph.Model, values []*graph.Value, second bool) (culprit.Session, error) {
			s, err := c.load(ctx, m, values, second)
			if err != nil {
				return culprit.Session{}, err
			}
			return culprit.Session{Run: s.run, Close: s.Close}, nil
		},
	}
}

// fused tells the values of b that its provider never makes. It is nil without one.
func (c *comparer) fused() func(*graph.Value) bool {
	if len(c.providers) == 0 {
		return nil
	}
	t := *c.options.Target
	t.ORTVersion = c.runtime.Version()
	first, errFirst := profile.Select(profile.QueryOf(t))
	cpu, errCPU := profile.Select(profile.Query{EP: "cpu", ORTVersion: t.ORTVersion})
	table, errFacts := facts.Infer(c.b, facts.Options{Dims: c.options.Dims})
	if cmp.Or(errFirst, errCPU, errFacts) == nil {
		if fused, err := replay.Fused(table, []*profile.Target{first, cpu}); err == nil {
			return fused
		}
	}
	// What cannot be predicted may still run. The survey notices if showing values changes the result.
	return func(*graph.Value) bool { return false }
}

// A ranking pools the findings on several samples.
type ranking struct {
	values  map[*graph.Value]*pooled
	weights float64
}

type pooled struct {
	diff.Culprit
	place, samples int
	confirmed      float64 // the part of Share that was
}

// add counts a sample by the size of its error.
func (r *ranking) add(findings []culprit.Finding, weight float64) {
	if r.values == nil {
		r.values = map[*graph.Value]*pooled{}
	}
	r.weights += weight
	for place, f := range findings {
		if r.values[f.A] == nil {
			r.values[f.A] = &pooled{Culprit: diff.Culprit{A: f.A, B: f.B}, place: place}
		}
		p := r.values[f.A]
		p.samples++
		p.Share, p.Largest = p.Share+weight*f.Share, max(p.Largest, f.Largest)
		p.RelativeError, p.AddedError = math.Hypot(p.RelativeError, f.Error), math.Hypot(p.AddedError, f.Added)
		if f.Confirmed {
			p.confirmed += weight * f.Share
		}
	}
}

func (r *ranking) lists() (all, culprits []diff.Culprit) {
	culprits = []diff.Culprit{}
	for _, p := range slices.SortedFunc(maps.Values(r.values), func(p, q *pooled) int { return cmp.Or(p.place-q.place, p.A.ID()-q.A.ID()) }) {
		c, root := p.Culprit, math.Sqrt(float64(p.samples))
		c.Share, c.Confirmed = p.Share/r.weights, p.confirmed > p.Share/2
		c.RelativeError, c.AddedError = p.RelativeError/root, p.AddedError/root
		if all = append(all, c); c.Share >= leastShare {
			culprits = append(culprits, c)
		}
	}
	slices.SortStableFunc(culprits, func(x, y diff.Culprit) int { return cmp.Compare(y.Share, x.Share) })
	return all, culprits
}
