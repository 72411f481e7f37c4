package epcompat

import (
	"cmp"
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay"
	"github.com/onnxtool/onnxtool/tensorvalue"
)

// withdrawFruitless takes back the rules that work on their nodes, and by which the model as a whole would not gain.
// Package fit keeps a step that moves no MACs only if it adds no partition, and leaves fewer nodes on the CPU.
func (l *causeList) withdrawFruitless() {
	if l.adviser == nil || len(l.Failures) > 0 {
		return
	}
	l.withdrawUneven()
	l.withdrawShortRuns()
	if compiles(l.Providers[0]) && l.Partitions > 0 {
		l.withdrawIslands()
	}
}

func (l *causeList) withdraw(c *causeEntry) {
	c.Advice = Advice{ByHand: cmp.Or(c.Advice.ByHand, cure.ByHand(c.Code, l.Providers[0].EP, c.Op))}
	c.Remedy = c.Advice.String()
}

func (l *causeList) hasMACs(c *causeEntry) bool {
	return slices.ContainsFunc(c.Nodes, func(n *graph.Node) bool { return l.macs[n.ID()] > 0 || len(n.Subgraphs()) > 0 })
}

// withdrawUneven rehearses on a second node, of other attributes than the first, since fit cures a cause at all its nodes or none.
func (l *causeList) withdrawUneven() {
	for _, c := range l.entries {
		if c.Advice.found.Cure == nil || len(c.Nodes) < 2 || l.hasMACs(c) {
			continue
		}
		first := c.Nodes[0]
		differs := func(n *graph.Node) bool {
			return n.Op() == first.Op() && !slices.EqualFunc(n.Attrs(), first.Attrs(), func(a, b *graph.Attribute) bool { return slices.Equal(a.Ints(), b.Ints()) })
		}
		backfires := func(n *graph.Node) bool { return l.adviser.Backfires(c.Advice.found.Cure, n) }
		if i := slices.IndexFunc(c.Nodes, differs); i > 0 && (backfires(first) || backfires(c.Nodes[i])) {
			l.withdraw(c)
		}
	}
}

// withdrawShortRuns is for rules that change a node's type. A run of such nodes must be longer than the Casts at its ends.
func (l *causeList) withdrawShortRuns() {
	if !slices.ContainsFunc(l.entries, func(c *causeEntry) bool { return c.Advice.found.LeavesCasts }) {
		return
	}
	gains := map[*graph.Node]*int{} // of each node's run; nil until it has been walked
	for _, c := range l.entries {
		for _, n := range c.final {
			if c.Code == reason.Type && c.Advice.Rule != "" || c.Advice.found.LeavesCasts {
				gains[n] = nil
			}
		}
	}
	for _, c := range l.entries {
		if c.Advice.found.LeavesCasts && !l.hasMACs(c) && !slices.ContainsFunc(c.final, func(n *graph.Node) bool { return l.gainOfRun(n, gains) > 0 }) {
			l.withdraw(c)
		}
	}
}

// gainOfRun returns the number of nodes in the run around start, less the values of a refused type that enter or leave it.
func (l *causeList) gainOfRun(start *graph.Node, gains map[*graph.Node]*int) int {
	if gains[start] != nil {
		return *gains[start]
	}
	gain, seen := new(int), map[*graph.Value]bool{}
	gains[start] = gain
	for stack := []*graph.Node{start}; len(stack) > 0; *gain++ {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, v := range slices.Concat(n.Inputs(), n.Outputs()) {
			if f := l.Facts.Of(v); seen[v] || f.IsConstant() || f.Elem != tensorvalue.Int64 && f.Elem != tensorvalue.Bool {
				continue
			}
			seen[v] = true
			ends, crosses := []*graph.Node{v.Producer()}, v.IsOutput()
			for _, use := range v.Uses() {
				ends = append(ends, use.Node)
			}
			for _, end := range ends {
				if walked, inRun := gains[end]; !inRun {
					crosses = true
				} else if walked == nil {
					gains[end], stack = gain, append(stack, end)
				}
			}
			if crosses {
				*gain--
			}
		}
	}
	return *gain
}

// withdrawIslands follows the search of fit on the graph's outline: exact rules first, then the others, and then with fixed dims.
func (l *causeList) withdrawIslands() {
	var exact, others, later []*causeEntry
	o := outline{}
	var open []*graph.Node
	for _, c := range l.entries {
		switch {
		case c.Code == replay.SmallPartition:
			o.echoes = append(o.echoes, c.final...)
		case c.Code == reason.DynamicShape && c.Advice.Rule == "":
			open = append(open, c.final...)
		case c.Advice.Rule == "" || len(exact)+len(others)+len(later) == maxWeighedCauses:
		case c.Advice.Dims && !l.hasMACs(c):
			later = append(later, c)
		case c.Advice.Allow != "":
			others = append(others, c)
		case l.hasMACs(c):
			o.cured = append(o.cured, c.final...)
		default:
			exact = append(exact, c)
		}
	}
	if len(exact)+len(others)+len(later) == 0 {
		return
	}
	o.count = l.PartitionCounter()
	left := o.admit(exact)
	others = slices.DeleteFunc(others, func(c *causeEntry) bool {
		// A tail that is cut off needs no partition.
		return l.hasMACs(c) || c.Advice.Allow == cure.Interface.String()
	})
	left = slices.Concat(left, o.admit(others), later)
	fruitless := left
	if len(open)+len(later) > 0 {
		o.cured = append(o.cured, open...)
		fruitless = o.admit(slices.Clone(left))
	}
	for _, c := range left {
		if slices.Contains(fruitless, c) {
			l.withdraw(c)
		} else {
			c.Advice.Dims = true
			c.Remedy = c.Advice.String()
		}
	}
}

// An outline counts partitions as more and more nodes are taken.
type outline struct {
	count  func(cured []*graph.Node) int
	cured  []*graph.Node
	echoes []*graph.Node // refused only for want of good neighbours
}

func (o *outline) partitions(nodes []*graph.Node) int {
	count := o.count(nodes)
	if len(o.echoes) > 0 {
		count = min(count, o.count(slices.Concat(nodes, o.echoes)))
	}
	return count
}

// admit cures the causes that add no partition, alone or with those before them, and returns the others.
func (o *outline) admit(causes []*causeEntry) []*causeEntry {
	if len(causes) == 0 {
		return nil
	}
	best := o.partitions(o.cured)
	gains := func(nodes []*graph.Node) bool {
		count := o.partitions(nodes)
		if count > best {
			return false
		}
		o.cured, best = nodes, count
		return true
	}
	for before := -1; before != len(causes); {
		before = len(causes)
		causes = slices.DeleteFunc(causes, func(c *causeEntry) bool { return gains(slices.Concat(o.cured, c.final)) })
		together, admitted := o.cured, 0
		for i, c := range causes {
			if together = slices.Concat(together, c.final); i > 0 && gains(together) {
				admitted = i + 1
			}
		}
		causes = causes[admitted:]
	}
	return causes
}
