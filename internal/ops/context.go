package ops

import "github.com/onnxtool/onnxtool/graph"

// ContextFile returns the file, relative to the model, in which an EPContext
// node keeps its compiled graph. It is "" for any other node.
func ContextFile(n *graph.Node) string {
	if n.Op() != "EPContext" || Int(n, "embed_mode") != 0 {
		return ""
	}
	return String(n, "ep_cache_context")
}
