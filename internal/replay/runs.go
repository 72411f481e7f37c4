package replay

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/profile"
	"github.com/onnxtool/onnxtool/internal/replay/order"
)

// runs forms partitions as profile.Runs describes.
func runs(g *graph.Graph, provider *profile.Target, decisions []profile.Decision) []group {
	style := provider.Traits.Runs
	pieces, gaps := cutAtRefusals(g, decisions)
	least, _ := strconv.Atoi(provider.Options[style.MinSizeOption])
	return slices.DeleteFunc(pieces, func(piece group) bool {
		switch {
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
}

// cutAtRefusals returns the stretches of the topological order that are accepted, and the number of other nodes.
func cutAtRefusals(g *graph.Graph, decisions []profile.Decision) (pieces []group, gaps int) {
	accepted := make([]*profile.Decision, g.NumNodes()) // by position
	for i, d := range decisions {
		if d.Verdict == profile.Accepted {
			accepted[d.Main.Position()] = &decisions[i]
		}
	}
	open := false
	for _, n := range order.Stored(g) {
		d := accepted[n.Position()]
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
