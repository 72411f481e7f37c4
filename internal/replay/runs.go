package replay

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/profile/reason"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// runs forms partitions as profile.Runs describes.
func runs(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) []group {
	style := provider.Traits.Runs
	pieces, gaps := cutAtRefusals(g, decisions, style.Followers)
	least, _ := strconv.Atoi(provider.Options[style.MinSizeOption])
	spoilt := slices.ContainsFunc(decisions, func(d profile.Decision) bool { return d.Reason.Spoils })
	pieces = slices.DeleteFunc(pieces, func(piece group) bool {
		switch {
		case spoilt:
			overrule(piece, echo("another node makes the provider give up the whole graph"))
		case style.MaxRefused > 0 && gaps > style.MaxRefused:
			overrule(piece, echo(fmt.Sprintf("the provider takes nothing of a graph in which it refuses more than %d nodes", style.MaxRefused)))
		case style.NeedsAnchor && gaps > 0 && !slices.ContainsFunc(piece, func(d *profile.Decision) bool { return d.Anchor }):
			overrule(piece, echo("its partition would hold no operator for which the provider keeps a part of a graph"))
		case len(piece) < least:
			overrule(piece, echo(fmt.Sprintf("its partition would have fewer nodes than the option %s asks for", style.MinSizeOption)))
		default:
			return false
		}
		return true
	})
	if all := slices.Concat(pieces...); style.Merge && len(pieces) > 1 && isConvex(g, all) {
		return []group{all}
	}
	return pieces
}

// isConvex reports whether no path leaves these nodes and comes back.
func isConvex(g *graph.Graph, nodes group) bool {
	inside, after := make([]bool, g.NumNodes()), make([]bool, g.NumNodes()) // by position
	for _, d := range nodes {
		inside[d.Main.Position()] = true
	}
	for _, n := range order.Stored(g) {
		at := n.Position()
		for _, producer := range order.Producers(n) {
			from := producer.Position()
			if inside[at] && after[from] {
				return false
			}
			after[at] = after[at] || !inside[at] && (inside[from] || after[from])
		}
	}
	return true
}

// cutAtRefusals returns the stretches of the topological order that are accepted, and the number of other nodes.
func cutAtRefusals(g *graph.Graph, decisions []profile.Decision, followers []string) (pieces []group, gaps int) {
	accepted := make([]*profile.Decision, g.NumNodes()) // by position
	for i, d := range decisions {
		if d.Verdict == profile.Accepted {
			accepted[d.Main.Position()] = &decisions[i]
		}
	}
	open := false
	gapsBefore := make([]int, g.NumNodes()) // by position; the nodes of one piece have the same
	for _, n := range order.Stored(g) {
		d := accepted[n.Position()]
		gapsBefore[n.Position()] = gaps
		if d != nil && !d.Anchor && slices.Contains(followers, n.Op()) {
			if from := n.Input(0).Producer(); from == nil || from.Graph() != g || gapsBefore[from.Position()] != gaps {
				why := reason.New(reason.Quantization, n.Input(0), "input 0 is of a type that is taken only from a node in the same partition")
				overrule(group{d}, why.WithRemedy("quantize again, with types that the provider takes"))
				d = nil
			}
		}
		switch {
		case d == nil:
			gaps++
		case open:
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], d)
		default:
			pieces = append(pieces, group{d})
		}
		open = d != nil
	}
	return pieces, gaps
}
