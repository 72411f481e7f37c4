package transform

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/base/lists"
	"github.com/onnxtool/onnxtool/internal/base/suggest"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
)

// SimplifyOptions adjust Simplify. With the zero value, the model's interface stays as it is.
type SimplifyOptions struct {
	// Dims fixes named dims of the inputs, and Shapes whole inputs, before anything else.
	// Sizes that CheckShapes refuses are an error.
	Dims   map[string]int64
	Shapes map[string][]int64
	// Freeze makes constants of the initializers that are also inputs.
	Freeze bool
	// Skip names rules to leave out; see SimplifyRules.
	Skip []string
	// MaxGrowth is the most bytes that one rewrite may add to the model. Zero
	// means an eighth of the weights, but from 32 KiB to 1 MiB; negative means none.
	MaxGrowth int64
}

// A Rule describes one of the simplifier's rewrites. Names are permanent.
type Rule struct {
	Name string `json:"name"`
	Doc  string `json:"doc"`
}

// SimplifyRules lists the simplifier's rules in the order in which it tries them.
func SimplifyRules() []Rule {
	return lists.Map(rules.Simplify(&rules.Budget{}), func(r *edit.Rule) Rule { return Rule{r.Name, r.Doc} })
}

// A SimplifyReport tells what Simplify did, and what it left.
type SimplifyReport struct {
	// Before and After count the nodes of all graphs and functions, by "Op" or "domain::Op".
	Before, After map[string]int
	Applied       []Applied // in the order of first use
	Declined      []Decline // the most frequent first
	Frozen        int       // the inputs that Freeze took away
	// These tell whether Freeze, a larger MaxGrowth or the model's data file would let more go.
	NeedsFreeze, NeedsGrowth, NeedsData bool
}

// NodeCounts returns the sums of Before and of After.
func (r *SimplifyReport) NodeCounts() (before, after int) {
	for _, count := range r.Before {
		before += count
	}
	for _, count := range r.After {
		after += count
	}
	return before, after
}

// Hints says, in terms of the command, what would let more of the model go.
func (r *SimplifyReport) Hints() []string {
	var hints []string
	if r.NeedsFreeze {
		hints = append(hints, "Some initializers are also inputs, which blocks folding. If no caller feeds them, add --freeze.")
	}
	if r.NeedsGrowth {
		hints = append(hints, "To fold the large results too, raise --max-growth.")
	}
	if r.NeedsData {
		hints = append(hints, "With its weights at hand, more of the model would fold; `onnxtool check` says why they cannot be read.")
	}
	return hints
}

// Applied tells how often a rule rewrote the model.
type Applied struct {
	Rule  string `json:"rule"`
	Count int    `json:"count"`
}

// A Decline lists the nodes that a rule nearly matched, and left for one reason.
type Decline struct {
	Rule   string   `json:"rule"`
	Reason string   `json:"reason"`
	Nodes  []string `json:"nodes"` // paths in the simplified model, such as "#12"
}

// Simplify rewrites m to have fewer nodes and the same results, up to rounding.
// It keeps the interface, the opsets, metadata, quantization and the patterns
// that ONNX Runtime fuses. The same model gives the same result, which a second
// call leaves as it is. After an error that is not about the options, m may be
// partly simplified.
func Simplify(m *graph.Model, o SimplifyOptions) (*SimplifyReport, error) {
	budget := &rules.Budget{}
	list, err := without(rules.Simplify(budget), o.Skip)
	if err != nil {
		return nil, err
	}
	if query.IsTrainable(m) {
		return nil, errors.New("the model has training_info, so its initializers are not constants; export it for inference")
	}
	if err := CheckShapes(m, ShapeOptions{Dims: o.Dims, Shapes: o.Shapes}); err != nil {
		return nil, err
	}
	e, err := edit.New(m, facts.Options{Dims: o.Dims, Shapes: o.Shapes, Proven: true})
	if err != nil {
		return nil, err
	}
	report := &SimplifyReport{Before: countOps(m)}
	e.Pin()
	if o.Freeze {
		report.Frozen = e.Freeze()
	}
	e.PruneAll()
	// The default budget follows the weights, which rules change; a second call must find the last one.
	for budget.Bytes = -1; budget.Bytes != growthLimit(m, o); {
		budget.Bytes = growthLimit(m, o)
		result, err := e.Run(list, edit.RunOptions{})
		if err != nil {
			return nil, err
		}
		e.PruneFunctions()
		report.record(result)
	}
	e.RefreshTypes()
	report.After = countOps(m)
	return report, nil
}

func growthLimit(m *graph.Model, o SimplifyOptions) int64 {
	if o.MaxGrowth == 0 {
		return rules.DefaultBudget(m)
	}
	return max(o.MaxGrowth, 0)
}

func without(list []*edit.Rule, skip []string) ([]*edit.Rule, error) {
	names := lists.Map(list, func(r *edit.Rule) string { return r.Name })
	for _, name := range skip {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%s; `onnxtool simplify --list` names them all", suggest.Unknown("rule", name, names))
		}
	}
	return slices.DeleteFunc(list, func(r *edit.Rule) bool { return slices.Contains(skip, r.Name) }), nil
}

func countOps(m *graph.Model) map[string]int {
	counts := map[string]int{}
	for g := range m.Graphs() {
		for n := range g.Nodes() {
			counts[query.OpName(n)]++
		}
	}
	return counts
}

// record adds a run's steps to the report, and makes its near misses the report's.
func (r *SimplifyReport) record(result *edit.Result) {
	for _, step := range result.Steps {
		i := slices.IndexFunc(r.Applied, func(a Applied) bool { return a.Rule == step.Rule.Name })
		if i < 0 {
			i, r.Applied = len(r.Applied), append(r.Applied, Applied{Rule: step.Rule.Name})
		}
		r.Applied[i].Count++
	}
	r.Declined, r.NeedsFreeze, r.NeedsGrowth, r.NeedsData = nil, false, false, false
	groups := map[[2]string]int{}
	for _, d := range result.Declined {
		key := [2]string{d.Rule.Name, d.Reason.Error()}
		if _, ok := groups[key]; !ok {
			groups[key], r.Declined = len(r.Declined), append(r.Declined, Decline{Rule: key[0], Reason: key[1]})
		}
		group := &r.Declined[groups[key]]
		group.Nodes = append(group.Nodes, d.Node.Path())
		r.NeedsFreeze = r.NeedsFreeze || errors.Is(d.Reason, rules.ErrOverridable)
		r.NeedsGrowth = r.NeedsGrowth || errors.Is(d.Reason, rules.ErrGrowth)
		r.NeedsData = r.NeedsData || errors.Is(d.Reason, rules.ErrNoData)
	}
	slices.SortStableFunc(r.Declined, func(a, b Decline) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
}
