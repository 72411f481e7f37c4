package cure

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/edit"
	"github.com/onnxtool/onnxtool/internal/edit/pattern"
	"github.com/onnxtool/onnxtool/internal/model/query"
	"github.com/onnxtool/onnxtool/internal/pass/rules"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
)

var (
	fuseGelu      = fusion(rules.FuseGelu, 20, isPlainGelu, "Erf", "Tanh", "Pow")
	fuseLayerNorm = fusion(rules.FuseLayerNorm, 17, isInLayerNorm, "ReduceMean", "Pow", "Sqrt")
	fuseRMSNorm   = fusion(rules.FuseRMSNorm, 23, isMeanOfSquares, "ReduceMean", "Pow", "Sqrt", "Reciprocal")
)

func isPlainGelu(erf *graph.Node) bool {
	div := edit.Producer(erf.Input(0), "Div")
	if !erf.Is("Erf") || div == nil {
		return false
	}
	_, ok := pattern.MatchGelu(div)
	return ok
}

func isInLayerNorm(mean *graph.Node) bool {
	if !mean.Is("ReduceMean") {
		return false
	}
	_, ok := pattern.MatchLayerNorm(mean)
	return ok
}

func isMeanOfSquares(mean *graph.Node) bool {
	return mean.Is("ReduceMean") && edit.Producer(mean.Input(0), "Pow", "Mul") != nil && pattern.Next(pattern.Next(mean, "Add"), "Sqrt") != nil
}

// fusion makes a cure of one of the simplifier's fusions, whose operator came with that opset.
func fusion(rule *edit.Rule, since int, suits func(*graph.Node) bool, parts ...string) *Cure {
	codes := []string{reason.NoBuilder, reason.NoKernel, reason.Type, reason.Opset, "square-overflow"}
	return &Cure{
		Rule:  edit.Rule{Name: rule.Name, Doc: rule.Doc, Ops: parts, Cures: codes},
		Suits: suits,
		Whole: func(e *edit.Editor, c Case) (o Outcome, err error) {
			var starts []*graph.Value // a change of opset may replace nodes, but keeps the names of values
			for _, n := range neighbours(c.Nodes, 3) {
				if slices.Contains(rule.Ops, query.OpName(n)) && e.Sound(n) {
					if would, declined := e.Ask(n, rule.Rewrite); would || declined != nil && n.Opset() < since {
						starts = append(starts, n.Output(0))
					}
				}
			}
			if len(starts) == 0 {
				return o, nil
			}
			o.Notes, o.Count, err = raiseAndRun(e, since, rule, starts)
			return o, err
		},
	}
}

// raiseAndRun applies a rule, in a model of at least that opset, at the nodes that give these values.
func raiseAndRun(e *edit.Editor, version int, rule *edit.Rule, results []*graph.Value) (notes []string, count int, err error) {
	names := map[string]bool{}
	for _, v := range results {
		names[v.Name()] = true
	}
	if notes, err = raiseOpset(e, version); err != nil {
		return nil, 0, err
	}
	nodes := slices.DeleteFunc(slices.Collect(e.Model.Graph().AllNodes()), func(n *graph.Node) bool { return !names[n.Output(0).Name()] })
	count, err = runOnce(e, rule, nodes)
	return notes, count, err
}

// neighbours returns the nodes, and those that are at most that many edges away.
func neighbours(nodes []*graph.Node, edges int) []*graph.Node {
	seen := map[*graph.Node]bool{nil: true}
	var found []*graph.Node
	add := func(n *graph.Node) {
		if !seen[n] {
			seen[n], found = true, append(found, n)
		}
	}
	for _, n := range nodes {
		add(n)
	}
	for from := 0; edges > 0; edges-- {
		ring := found[from:]
		from = len(found)
		for _, n := range ring {
			for _, v := range n.Inputs() {
				add(v.Producer())
			}
			for _, use := range n.Output(0).Uses() {
				add(use.Node)
			}
		}
	}
	return found
}
