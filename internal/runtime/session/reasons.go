package session

import (
	"context"
	"strings"
	"sync"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/runtime/ort"
)

// Reasons returns a function that gives QNN's own reason for refusing a node.
// That takes another load, with the verbose log, which waits for the first call.
func (r Runtime) Reasons(ctx context.Context, m *graph.Model, o PlaceOptions) func(*graph.Node) string {
	logged := sync.OnceValue(func() map[*graph.Node]string {
		if ort.ShortName(o.Providers[0].Name) != "qnn" {
			return nil
		}
		o.SkipCompile = true
		loaded, _ := r.loadTagged(ctx, m, o, true) // the report stands without reasons
		return refusals(m, loaded.Log)
	})
	return func(n *graph.Node) string { return logged()[n] }
}

// refusals reads entries that list nodes after "Validation FAILED", and end in a reason.
func refusals(m *graph.Model, log string) map[*graph.Node]string {
	reasons := map[*graph.Node]string{}
	for _, entry := range strings.Split(log, "Validation FAILED")[1:] {
		listed, rest, found := strings.Cut(entry, "REASON :")
		if !found {
			continue
		}
		line, _, _ := strings.Cut(rest, "\n")
		reason, _ := untag(m, ort.WithoutSource(line))
		_, nodes := untag(m, listed)
		for _, n := range nodes {
			reasons[n] = reason
		}
	}
	return reasons
}
