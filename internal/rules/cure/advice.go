package cure

import (
	"slices"
	"strings"

	"github.com/onnxtool/onnxtool/graph"
	"github.com/onnxtool/onnxtool/internal/ops"
	"github.com/onnxtool/onnxtool/internal/schema"
)

const (
	adviceLead = "`onnxtool fit"
	byHand     = "; by hand, "
)

// Advice returns a remedy that names the rule which is meant for a code at a node, or "" if none is.
// Manual, unless empty, follows as the other way. No weights are read, so the rule may yet decline.
func Advice(code string, n *graph.Node, manual string) string {
	if n == nil {
		return ""
	}
	op := n.Op()
	if s := schema.Of(n); s != nil && s.Domain != "" && s.Domain != schema.NHWC {
		op = s.Domain + "::" + op
	}
	list := slices.DeleteFunc(For(code), func(c *Cure) bool {
		if c.Suits != nil {
			return !c.Suits(n)
		}
		return !slices.Contains(c.Ops, op)
	})
	if len(list) == 0 {
		return ""
	}
	best := slices.MinFunc(list, func(a, b *Cure) int { return int(a.Kind) - int(b.Kind) })
	text := adviceLead
	if best.Kind != Exact {
		text += " --allow " + best.Kind.String()
	}
	if text += "` can " + best.Doc; manual != "" {
		text += byHand + manual
	}
	return text
}

// WithoutAdvice returns what a remedy says beyond any Advice, which may be nothing.
func WithoutAdvice(remedy string) string {
	if strings.HasPrefix(remedy, adviceLead) {
		_, remedy, _ = strings.Cut(remedy, byHand)
	}
	return remedy
}

func always(*graph.Node) bool { return true }

// readsDequantized reports whether n is a DequantizeLinear or reads from one.
func readsDequantized(n *graph.Node) bool {
	return ops.IsDequantize(n) || slices.ContainsFunc(n.Inputs(), ops.IsDequantized)
}
