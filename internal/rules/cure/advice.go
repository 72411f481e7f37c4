package cure

import (
	"slices"
	"strings"
)

// AdviceLead starts every Advice.
const AdviceLead = "; or run `onnxtool fit"

// Advice returns the end of a remedy, which names the rule that is meant for a code at an operator; or "".
func Advice(code, op string) string {
	named := func(key string) bool { return key == op || strings.HasSuffix(key, "::"+op) }
	list := slices.DeleteFunc(For(code), func(c *Cure) bool { return len(c.Ops) > 0 && !slices.ContainsFunc(c.Ops, named) })
	if len(list) == 0 {
		return ""
	}
	// The mildest kind comes first, and then a rule for this very operator before one for all.
	best := slices.MinFunc(list, func(a, b *Cure) int {
		return 2*(int(a.Kind)-int(b.Kind)) + min(len(b.Ops), 1) - min(len(a.Ops), 1)
	})
	flag := ""
	if best.Kind != Exact {
		flag = " --allow " + best.Kind.String()
	}
	if len(best.Ops) == 0 {
		return AdviceLead + flag + "`, which has rules for this cause"
	}
	return AdviceLead + flag + "`, which tries to " + best.Doc
}
