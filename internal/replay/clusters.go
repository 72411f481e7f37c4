package replay

import (
	"slices"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// tinyGraph is the number of nodes up to which profile.Clusters.NotInTiny applies.
const tinyGraph = 3

// A clustering forms partitions as profile.Clusters describes. Its slices are indexed by a node's position.
type clustering struct {
	*profile.Clusters
	sorted    []*graph.Node
	wanted    []*profile.Decision // nil if the node is refused or compiled
	clusterOf []int               // -1 if it is in none
	clusters  []group
}

// clusters returns the provider's partitions. It also asks for nodes that have gone to another
// provider, unless they are compiled, and the runtime then denies it all of that partition.
func (r *Result) clusters(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) []group {
	c := clustering{Clusters: provider.Traits.Clusters, sorted: order.Stored(g), wanted: make([]*profile.Decision, g.NumNodes())}
	for i, d := range decisions {
		c.wanted[d.Main.Position()] = &decisions[i]
	}
	for _, n := range c.sorted {
		d := c.wanted[n.Position()]
		if d == nil && r.Of(n).Partition == 0 {
			d = new(provider.ClaimNode(n, r.Facts))
		}
		if c.wanted[n.Position()] = nil; d != nil && d.Verdict == profile.Accepted {
			c.wanted[n.Position()] = d
		}
	}
	return slices.DeleteFunc(r.askFor(g, &c), func(cluster group) bool {
		denied := slices.ContainsFunc(cluster, func(d *profile.Decision) bool { return r.assigned(d.Main) })
		if denied {
			overrule(cluster, echo("its partition would hold a node that another provider has taken"))
		}
		return denied
	})
}

func (r *Result) askFor(g *graph.Graph, c *clustering) []group {
	if len(c.wanted) == 0 || slices.Contains(c.wanted, nil) {
		c.cut()
		return c.settle()
	}
	if why := r.declinesWhole(g, c); why != nil {
		overrule(c.wanted, why)
		return nil
	}
	return []group{c.wanted}
}

// declinesWhole returns why the provider leaves a graph all of whose nodes it could take, or nil.
func (r *Result) declinesWhole(g *graph.Graph, c *clustering) *profile.Reason {
	inputs := slices.DeleteFunc(slices.Clone(g.Inputs()), func(v *graph.Value) bool { return v.Initializer() != nil })
	for _, v := range inputs {
		if r.Facts.Of(v).Rank() < 0 {
			return &profile.Reason{
				Code: reason.Rank, Message: "the provider declines a graph with an input of unknown rank", Remedy: "give the input a shape with --shape",
			}
		}
	}
	switch first := c.sorted[0].Op(); {
	case len(inputs) == 0:
		return reason.New(SmallPartition, nil, "the provider declines a graph that has no inputs")
	case len(c.sorted) <= tinyGraph && slices.Contains(c.NotInTiny, first):
		return reason.New(SmallPartition, nil, "the provider declines a graph of up to %d nodes that begins with %s", tinyGraph, first)
	}
	return nil
}

// cut divides the order at each node that is not wanted, and each piece into its connected parts.
func (c *clustering) cut() {
	pieceOf := make([]int, len(c.sorted))
	piece := 0
	for _, n := range c.sorted {
		if d := c.wanted[n.Position()]; d != nil && slices.Contains(c.Breaks, n.Op()) {
			overrule(group{d}, echo("the provider takes it only if it takes all of the graph"))
			c.wanted[n.Position()] = nil
		}
		if pieceOf[n.Position()] = piece; c.wanted[n.Position()] == nil {
			pieceOf[n.Position()] = -1
			piece++
		}
	}
	c.clusterOf = slices.Repeat([]int{-1}, len(c.sorted))
	for _, seed := range c.sorted {
		piece := pieceOf[seed.Position()]
		if piece < 0 || c.clusterOf[seed.Position()] >= 0 {
			continue
		}
		index := len(c.clusters)
		c.clusters = append(c.clusters, nil)
		c.join(seed, index)
		for i := 0; i < len(c.clusters[index]); i++ {
			for _, next := range neighbours(c.clusters[index][i].Main) {
				if pieceOf[next.Position()] == piece && c.clusterOf[next.Position()] < 0 {
					c.join(next, index)
				}
			}
		}
	}
}

func (c *clustering) join(n *graph.Node, index int) {
	c.clusterOf[n.Position()] = index
	c.clusters[index] = append(c.clusters[index], c.wanted[n.Position()])
}

// neighbours returns the nodes of n's graph that share an edge with it.
func neighbours(n *graph.Node) []*graph.Node {
	nodes := order.Producers(n)
	for _, v := range n.Outputs() {
		for _, use := range v.Uses() {
			nodes = append(nodes, order.Lift(use, n.Graph()).Node)
		}
	}
	return nodes
}

// settle returns the clusters that are taken. A lone node, unless it comes last, joins the next cluster that it
// touches or else is declined. Nothing checks that this leaves the graph without a cycle.
func (c *clustering) settle() []group {
	var taken []group
	for i := range c.clusters {
		cluster := c.clusters[i]
		if len(cluster) == 1 && i < len(c.clusters)-1 {
			if next := c.nextTouched(cluster[0].Main, i); next >= 0 {
				c.join(cluster[0].Main, next)
			} else {
				overrule(cluster, echo("it would be alone in its partition, which the provider declines"))
			}
		} else if op := c.forbiddenExit(i); op != "" {
			overrule(cluster, echo("the result of a "+op+" would leave its partition, which the provider declines"))
		} else {
			taken = append(taken, cluster)
		}
	}
	return taken
}

func (c *clustering) nextTouched(n *graph.Node, after int) int {
	next := -1
	for _, other := range neighbours(n) {
		if index := c.clusterOf[other.Position()]; index > after && (next < 0 || index < next) {
			next = index
		}
	}
	return next
}

// forbiddenExit returns an operator of NoExit whose result is read, and leaves a cluster; or "".
func (c *clustering) forbiddenExit(index int) string {
	for _, d := range c.clusters[index] {
		n := d.Main
		if !slices.Contains(c.NoExit, n.Op()) {
			continue
		}
		for _, use := range n.Output(0).Uses() {
			if n.Output(0).IsOutput() || c.clusterOf[order.Lift(use, n.Graph()).Node.Position()] != index {
				return n.Op()
			}
		}
	}
	return ""
}

// echo is the reason for a node that is declined only because others are refused.
func echo(message string) *profile.Reason {
	return &profile.Reason{Code: SmallPartition, Message: message, Remedy: "this follows from the other causes: cure those of its neighbours"}
}
