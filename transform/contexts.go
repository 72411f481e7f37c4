package transform

import (
	"fmt"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/op/ops"
)

// keepCompiledParts mends a piece that was cut from whole. A provider compiles all its
// partitions into one part, which a single EPContext node holds, and the cut may have dropped that node.
func keepCompiledParts(piece, whole *graph.Model) error {
	for n := range piece.Graph().AllNodes() {
		if n.Op() != "EPContext" || isMainContext(n) {
			continue
		}
		all, kept := mainContexts(whole, n), mainContexts(piece, n)
		if len(all) == len(kept) {
			continue
		} else if len(all) > 1 {
			return fmt.Errorf("EPContext node %s runs one of %d compiled parts, and the cut would drop some; cut the model before it is compiled", n.Path(), len(all))
		}
		for _, name := range []string{"ep_cache_context", "embed_mode", "max_size"} {
			if n.RemoveAttr(name); all[0].Attr(name) != nil {
				n.SetAttr(all[0].Attr(name))
			}
		}
		n.SetAttr(graph.IntAttr("main_context", 1))
	}
	return nil
}

func isMainContext(n *graph.Node) bool {
	return n.Op() == "EPContext" && ops.Int(n, "main_context") != 0
}

// mainContexts returns the nodes of m that hold a part which the provider of like has compiled.
func mainContexts(m *graph.Model, like *graph.Node) []*graph.Node {
	var holders []*graph.Node
	for n := range m.Graph().AllNodes() {
		if isMainContext(n) && ops.String(n, "source") == ops.String(like, "source") {
			holders = append(holders, n)
		}
	}
	return holders
}
