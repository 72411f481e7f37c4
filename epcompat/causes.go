package epcompat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/analysis/facts"
	"github.com/onnxtool/onnxtool/internal/pass/cure"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay"
)

// A causeList gathers nodes under their causes.
type causeList struct {
	*mapping
	nodeWeights
	adviser *cure.Adviser // nil if no remedies are wanted
	entries []*causeEntry
	byKey   map[causeKey]*causeEntry
	// unmeasured holds the nodes that measuredBy has given up on, which ends the searches from their readers.
	unmeasured map[*graph.Node]bool
	roots      map[facts.Origin]root
}

type causeKey struct{ code, message string }

type causeEntry struct {
	Cause
	final []*graph.Node
}

func newCauseList(m *mapping, weights nodeWeights, adviser *cure.Adviser) *causeList {
	return &causeList{
		mapping: m, nodeWeights: weights, adviser: adviser,
		byKey: map[causeKey]*causeEntry{}, unmeasured: map[*graph.Node]bool{}, roots: map[facts.Origin]root{},
	}
}

// add files a node of the final graph, which may be nil, under the cause of a reason.
func (l *causeList) add(n *graph.Node, why *profile.Reason) *causeEntry {
	key, explain := l.identify(n, why)
	entry := l.byKey[key]
	if entry == nil {
		entry = &causeEntry{Cause: explain()}
		entry.ByDesign, entry.Mild = why.ByDesign, why.Mild
		if l.adviser == nil {
			entry.Advice = Advice{}
		}
		entry.Remedy = entry.Advice.String()
		l.byKey[key], l.entries = entry, append(l.entries, entry)
	}
	if n != nil {
		entry.final = append(entry.final, n)
	}
	return entry
}

// identify returns what tells the cause from others, and a function that puts it in words.
func (l *causeList) identify(n *graph.Node, why *profile.Reason) (causeKey, func() Cause) {
	var shapeless *graph.Value
	switch why.Code {
	case reason.DynamicShape:
		shapeless = why.Value
	case reason.ConstantInput:
		if shapeless = l.measuredBy(why.Value); shapeless == nil && n.Is("Range") {
			shapeless = n.Output(0) // its inputs are its length
		}
	case reason.NoBuilder:
		if n != nil {
			shapeless = l.measuredBy(n.Output(0))
		}
	case reason.Subgraph:
		// A node is out of reach for the same reason as the one that holds its graph.
		if n != nil && n.Graph().Owner() != nil && l.Of(n).Unit == nil {
			if owner := n.Graph().Owner(); l.Of(owner).Refusal != nil {
				return l.identify(owner, l.Of(owner).Refusal)
			}
		}
	}
	if shapeless != nil {
		if key, explain := l.rootCause(shapeless); explain != nil {
			return key, explain
		}
	}
	message, concerned := why.Message, ""
	if n != nil {
		if unit := l.Of(n).Unit; unit != nil {
			n = unit
		}
		op := n.Op()
		if concernsOperator(why, n) {
			concerned = op
		}
		if !strings.Contains(message, concerned) {
			message = op + ": " + message
		}
	}
	return causeKey{code: why.Code, message: message}, func() Cause {
		return Cause{Code: why.Code, Op: concerned, Message: message, Advice: l.adviceOn(why, n, concerned)}
	}
}

// concernsOperator reports whether a reason is a cause of its own for each operator that it applies to.
func concernsOperator(why *profile.Reason, n *graph.Node) bool {
	switch why.Code {
	case reason.Subgraph:
		return len(n.Subgraphs()) > 0
	case reason.NoFloat16, replay.StopOp, replay.CPUPreferred, replay.SmallPartition, replay.CompilerFallback:
		return false
	case reason.Unknown:
		return why.Value != nil
	}
	return !why.ByDesign
}

// addWithNodes is add for a reason that concerns the node itself, wherever it runs.
func (l *causeList) addWithNodes(n *graph.Node, why *profile.Reason) *causeEntry {
	entry := l.add(n, why)
	if n != nil {
		nodes := l.fileNodes(n)
		if entry.Nodes = append(entry.Nodes, nodes...); len(nodes) == 0 {
			entry.AddedNodes++
		}
	}
	return entry
}

func (l *causeList) addFailure(failure *replay.Failure) {
	entry := l.addWithNodes(failure.Node, &failure.Reason)
	if !entry.Fatal && failure.Note != "" {
		entry.Message += "; " + failure.Note
	}
	entry.Fatal = true
}

// maxWeighedCauses bounds the work of estimating partitions, which takes a pass over the graph for each cause.
const maxWeighedCauses = 32

// sorted returns the causes: the fatal ones first, then the costliest, and last those by design.
func (l *causeList) sorted(weighPartitions bool) []Cause {
	for _, entry := range l.entries {
		slices.SortFunc(entry.Nodes, func(a, b *graph.Node) int { return a.ID() - b.ID() })
		if entry.Nodes = slices.Compact(entry.Nodes); len(entry.Nodes) == 0 {
			entry.Near = l.fileNodesNear(entry.final)
		}
		for _, n := range entry.Nodes {
			entry.MACs = addSaturating(entry.MACs, l.macs[n.ID()])
		}
	}
	slices.SortStableFunc(l.entries, costlierFirst)
	if weighPartitions && len(l.entries) > 0 {
		savings := l.PartitionSavings()
		for _, entry := range l.entries[:min(len(l.entries), maxWeighedCauses)] {
			entry.PartitionsLost = savings(entry.final)
		}
		slices.SortStableFunc(l.entries, costlierFirst)
	}
	causes := make([]Cause, len(l.entries))
	for i, entry := range l.entries {
		causes[i] = entry.Cause
	}
	return causes
}

func costlierFirst(a, b *causeEntry) int {
	tier := func(c *causeEntry) int {
		switch {
		case c.Fatal:
			return 0
		case c.ByDesign:
			return 3
		case c.Code == replay.SmallPartition || c.Code == replay.CPUPreferred: // only an echo of other causes
			return 2
		}
		return 1
	}
	return cmp.Or(tier(a)-tier(b), cmp.Compare(b.MACs, a.MACs), b.PartitionsLost-a.PartitionsLost, len(b.Nodes)+b.AddedNodes-len(a.Nodes)-a.AddedNodes)
}
